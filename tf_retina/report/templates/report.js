// Links each en face map to its B-scans.
for (const script of document.querySelectorAll('.scan script[type="application/json"]')) {
  const scan = script.closest(".scan");
  const { pictures, runs, strips_um, ascans, start_um } = JSON.parse(script.textContent);
  const slider = scan.querySelector(".stepper input");
  const map = scan.querySelector(".map");

  const bscanAt = (y_um) => strips_um.slice(1, -1).filter((edge) => edge <= y_um).length;

  const mark = ([first, end, value]) => {
    const element = document.createElement("i");
    element.className = value === 255 ? "lesion" : "unseen";
    element.style.left = `${(100 * first) / ascans}%`;
    element.style.width = `${(100 * (end - first)) / ascans}%`;
    return element;
  };

  const show = (index) => {
    slider.value = index;
    scan.querySelector(".bscan img").src = pictures[index];
    scan.querySelector(".marks").replaceChildren(...runs[index].map(mark));
    scan.querySelector("output").value = `B-scan ${index} (0–${runs.length - 1})`;
    const y_um = (strips_um[index] + strips_um[index + 1]) / 2;
    scan.querySelector(".cursor")?.setAttribute("transform", `translate(0 ${y_um})`);
  };

  slider.addEventListener("input", () => show(slider.valueAsNumber));
  map?.addEventListener("click", (event) => {
    const box = map.getBoundingClientRect();
    show(bscanAt(((event.clientY - box.top) / box.height) * strips_um.at(-1)));
    slider.focus({ preventScroll: true });
  });
  show(bscanAt(start_um));
}
