"""Write scans as devices do, with a patient's details in every header."""

import struct

import cv2
import numpy as np
import pydicom
from PIL import Image

SECRET = "Zelenka"


def write_stack(folder, bscans, pattern="{}.png", start=1):
    folder.mkdir(parents=True)
    for number, bscan in enumerate(bscans, start):
        Image.fromarray(bscan).save(folder / pattern.format(number))
    return folder


def raster_mm(y_mm, ascans, ascan_um=11.5):
    """(start x, start y, end x, end y) of level B-scans."""
    return [(1.0, y, 1.0 + ascans * ascan_um / 1000, y) for y in y_mm]


def write_heyex(
    folder,
    bscans,
    ends_mm,
    *,
    eye="R",
    centre_px=None,
    name="0A1B",
    ascan_um=11.5,
    lines=None,
    infrared=None,
):
    """The localizer has 10 µm pixels, and the pictures' names do not give their order.

    `lines` has, for each B-scan, {name: (rows, corrected)}.
    """
    folder.mkdir(parents=True, exist_ok=True)

    def coord(tag, x, y):
        return f"<{tag}><Coord><X>{x}</X><Y>{y}</Y></Coord></{tag}>"

    def image(kind, context, file, segmentation=""):
        return (
            f"<Image><Laterality>{eye}</Laterality><ImageType><Type>{kind}</Type></ImageType>"
            f"<OphthalmicAcquisitionContext>{context}</OphthalmicAcquisitionContext>"
            f"<ImageData><ExamURL>file:///C:\\{SECRET}\\{file}</ExamURL></ImageData>"
            f"<Segmentation>{segmentation}</Segmentation></Image>"
        )

    images = [image("LOCALIZER", "<ScaleX>0.01</ScaleX><ScaleY>0.01</ScaleY>", "ir.tif")]
    if infrared is not None:
        Image.fromarray(infrared).save(folder / "ir.tif")
    for index, (bscan, (x0, y0, x1, y1)) in enumerate(zip(bscans, ends_mm, strict=True)):
        file = f"{name}{index * 7919 % 1009:X}.tif"
        Image.fromarray(bscan).convert("RGB").save(folder / file, compression="tiff_lzw")
        context = (
            f"<Width>{bscan.shape[1]}</Width><Height>{bscan.shape[0]}</Height>"
            f"<ScaleX>{ascan_um / 1000}</ScaleX><ScaleY>0.00387</ScaleY>"
            f"{coord('Start', x0, y0)}{coord('End', x1, y1)}"
        )
        segmentation = "".join(
            f"<SegLine><Name>{line}</Name><Manual>{str(corrected).lower()}</Manual>"
            f"<Array>{' '.join(map(str, np.nan_to_num(rows, nan=3e38)))}</Array></SegLine>"
            for line, (rows, corrected) in (lines[index] if lines else {}).items()
        )
        images.append(image("OCT", context, file, segmentation))
    grid = (
        f"<ThicknessGrid><IsDefaultPos>{'false' if centre_px else 'true'}</IsDefaultPos>"
        f"{coord('CenterPos', *(centre_px or (150, 150)))}</ThicknessGrid>"
    )
    path = folder / f"{name}.xml"
    path.write_text(
        f"<HEDX><BODY><Patient><LastName>{SECRET}</LastName><Study><Series>{grid}"
        f"{''.join(images)}</Series></Study></Patient></BODY></HEDX>"
    )
    return path


def write_vol(path, bscans, ends_mm, *, eye=b"OD", pattern=3):
    count, depth, ascans = bscans.shape
    bscan_header = 256 + 4 * ascans + 64
    header = struct.pack(
        "<12s3I3d2I2dId4sQiI",
        *(b"HSF-OCT-103", ascans, count, depth, 0.0115, 0.1, 0.00387, 8, 8, 0.01, 0.01, 30, 0),
        *(eye, 0, pattern, bscan_header),
    )
    parts = [(header + SECRET.encode()).ljust(2048, b"\0"), bytes(64)]
    for bscan, ends in zip(bscans, ends_mm, strict=True):
        start = struct.pack("<12sI4d2I", b"HSF-BS-103", bscan_header, *ends, 1, 256)
        parts += [start.ljust(bscan_header, b"\0"), ((bscan / 255) ** 4).astype("<f4").tobytes()]
    path.write_bytes(b"".join(parts))
    return path


def with_info_bar(pixels):
    bar = np.zeros((100, pixels.shape[1]), np.uint8)
    cv2.putText(bar, f"{SECRET} 03/04/2021", (10, 50), cv2.FONT_HERSHEY_SIMPLEX, 0.7, 255, 2)
    return np.vstack([pixels, bar])


def with_scale_mark(pixels):
    marked, bottom = pixels.copy(), len(pixels) - 12
    cv2.polylines(
        marked, [np.array([[12, bottom - 18], [12, bottom], [30, bottom]])], False, 255, 2
    )
    cv2.putText(marked, "200 um", (18, bottom - 5), cv2.FONT_HERSHEY_SIMPLEX, 0.4, 255)
    return marked


def write_dicom(path, pixels, *, modality="OPT", y_mm=None, by="patient", spacing_mm=None, **tags):
    """Frames are placed `by` patient coordinates, by pixels of a photograph, or not at all."""

    def item(**values):
        (made := pydicom.Dataset()).update(values)
        return [made]

    [data] = item(
        Modality=modality, PatientName=SECRET, ImageLaterality="R", SeriesInstanceUID="1.2"
    )
    data.SOPClassUID = f"1.2.840.10008.5.1.4.1.1.77.1.5.{4 if modality == 'OPT' else 1}"
    data.set_pixel_data(pixels, "MONOCHROME2", 8 * pixels.itemsize)
    if modality == "OPT":
        data.SharedFunctionalGroupsSequence = item(
            PixelMeasuresSequence=item(
                PixelSpacing=spacing_mm or [0.00387, 0.0115], SliceThickness=9
            ),
            PlaneOrientationSequence=item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0]),
        )
        width_px = pixels.shape[-1] * 11.5 / 10
        data.PerFrameFunctionalGroupsSequence = [
            item(PlanePositionSequence=item(ImagePositionPatient=[0, 0, -round(y, 6)]))[0]
            if by == "patient"
            else item(
                OphthalmicFrameLocationSequence=item(
                    ReferenceCoordinates=[100 * y, 50, 100 * y, 50 + width_px]
                )
            )[0]
            for y in ([] if y_mm is None else y_mm)
        ]
    else:
        data.PixelSpacing = spacing_mm
    data.update(tags)
    data.save_as(path, enforce_file_format=True)
    return path


def write_e2e(path, series):
    """`series` has B-scans and an eye, b"R" or b"L", for each."""
    from eyepy.io.he.e2e_format import Bscan

    ranks = np.argsort(Bscan.LUT)
    codes = ranks[np.searchsorted(Bscan.LUT[ranks], (np.arange(256) / 255) ** 4)].astype("<u2")
    records = [(-1, -1, 9, SECRET.encode().ljust(127, b"\0"))]
    for number, (bscans, eye) in enumerate(series):
        count, depth, ascans = bscans.shape
        records.append((number, -1, 11, bytes(14) + eye))
        for index, bscan in enumerate(bscans):
            layout = struct.pack("<3I4f", 0, depth, ascans, -10, -index, 10, -index).ljust(
                60, b"\0"
            )
            layout += struct.pack("<4I", ascans, count, index, 3)
            image = struct.pack("<5I", 2 * bscan.size, 35652097, bscan.size, depth, ascans)
            records.append((number, 2 * index, 10004, layout.ljust(200, b"\0")))
            records.append((number, 2 * index, 2**30, image + codes[bscan].tobytes()))
    header = struct.pack("<12sI20x4I", b"MDbDir", 100, len(records), 88, 0, 0)
    start, entries, bodies = 140 + 44 * len(records), [], []
    for number, piece, kind, body in records:
        entries.append(
            struct.pack("<4I4i2H2I", 0, start, len(body), 0, 1, 1, number, piece, 0, 0, kind, 0)
        )
        bodies.append(b"MDbData".ljust(60, b"\0") + body)
        start += len(bodies[-1])
    path.write_bytes(b"".join([b"CMDb".ljust(36, b"\0"), header, header, *entries, *bodies]))
    return path


def write_heyex_images(folder, images):
    """`images` has pixels and a light source for each name."""
    folder.mkdir(parents=True, exist_ok=True)
    series = ""
    for name, (pixels, light) in images.items():
        Image.fromarray(pixels).save(folder / name)
        series += (
            f"<Series><Laterality>L</Laterality><Image><ImageType><Type>SINGLE</Type>"
            f"<LightSource>{light}</LightSource></ImageType><OphthalmicAcquisitionContext>"
            "<ScaleX>0.0115</ScaleX><ScaleY>0.0115</ScaleY></OphthalmicAcquisitionContext>"
            f"<ImageData><ExamURL>file:///C:\\{SECRET}\\{name}</ExamURL></ImageData></Image></Series>"
        )
    (path := folder / "0A1B.xml").write_text(f"<HEDX><Name>{SECRET}</Name>{series}</HEDX>")
    return path


def side_by_side(fundus, bscan):
    """As HEYEX saves its viewer: green scan lines on the left panel, and a bar below."""
    right = np.pad(bscan, ((0, len(fundus) - len(bscan)), (0, 0)))
    picture = np.dstack([with_info_bar(np.hstack([fundus, right]))] * 3)
    picture[40 : len(fundus) - 40 : 8, 40 : len(fundus) - 40] = 0, 255, 0
    return picture
