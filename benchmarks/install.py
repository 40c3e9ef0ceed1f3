"""Install from a wheel and from a git URL, outside the checkout, and run both commands.

The commands run with no TensorFlow installed and, where Linux allows it, in a network namespace
with no network. The git URL installs what is committed.
"""

import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from benchmarks.harness import data_folder, verdict

ROOT = Path(__file__).resolve().parents[1]
OFFLINE = ["unshare", "--net", "--map-root-user"]


def run(*command: object, cwd: Path) -> bool:
    return subprocess.run([*map(str, command)], cwd=cwd, stdout=subprocess.DEVNULL).returncode == 0


def check(label: str, source: object, folder: Path, data: Path) -> bool:
    venv.create(folder, with_pip=True)
    scripts = folder / ("Scripts" if sys.platform == "win32" else "bin")
    offline = OFFLINE if shutil.which(OFFLINE[0]) and run(*OFFLINE, "true", cwd=folder) else []
    no_tensorflow = "import importlib.util as u; assert not u.find_spec('tensorflow')"
    tool = [*offline, scripts / "tf-retina"]
    steps = (
        [scripts / "python", "-m", "pip", "install", "--quiet", source],
        [scripts / "python", "-c", no_tensorflow],
        [
            *tool,
            "flecks",
            data / "fundus/atrophy_faf/eye2_export.png",
            "--um_per_px=5.7",
            "--out=a",
        ],
        [*tool, "ez", data / "oct/heyex", data / "oct/vol/line.vol", "--out=b"],
    )
    works = all(run(*step, cwd=folder) for step in steps)
    network = "no network" if offline else "network NOT cut off"
    verdict(f"from {label}: both commands ran on real scans; no TensorFlow, {network}", works)
    return works


def main() -> int:
    data = data_folder()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        run("git", "clone", "--quiet", ROOT, "clone", cwd=scratch)
        run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "./clone", cwd=scratch)
        [wheel] = scratch.glob("*.whl")
        works = [
            check("a wheel", wheel, scratch / "wheel", data),
            check("a git URL", f"git+{ROOT.as_uri()}", scratch / "git", data),
        ]
    return 0 if all(works) else 1


if __name__ == "__main__":
    sys.exit(main())
