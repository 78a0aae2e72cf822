import io
import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image

from handful import DataError
from handful.inputs import pictures
from handful.inputs.columns import Columns
from handful.inputs.examples import read_examples
from handful.inputs.pictures import Picture

from made_up import swatch, write_swatches


def labels_in(path):
    return [example.labels[0] for example in read_examples(path, Columns(), None, False)]


def reopened(image, format, **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return np.asarray(Picture("picture", buffer.getvalue()).open(), int)


@pytest.mark.parametrize(
    ("mode", "format"),
    [
        ("RGB", "JPEG"),
        ("CMYK", "JPEG"),
        ("P", "GIF"),
        ("RGBA", "WEBP"),
        ("RGB", "TIFF"),
        ("RGB", "BMP"),
    ],
)
def test_formats_and_modes_give_the_same_colours(mode, format):
    image = Image.new("RGB", (9, 9), (204, 51, 0))
    assert np.abs(reopened(image.convert(mode), format) - (204, 51, 0)).max() <= 4


def test_transparency_is_white_and_deep_greys_are_scaled():
    assert (reopened(Image.new("RGBA", (4, 4), (0, 0, 0, 0)), "PNG") == 255).all()
    assert (reopened(Image.new("I;16", (4, 4), 128 * 257), "PNG") == 128).all()


def test_a_large_picture_is_reduced_whole_and_upright():
    image = Image.new("RGB", (2000, 1000), "white")
    image.paste("red", (0, 0, 100, 1000))
    turned = Image.Exif()
    turned[0x0112] = 6
    pixels = reopened(image, "JPEG", exif=turned)
    assert pixels.shape == (512, 256, 3)
    assert pixels[2, 128] == pytest.approx([255, 0, 0], abs=8)


def test_arrays_are_bytes_or_fractions():
    pixels = np.asarray(swatch("red"))
    assert (np.asarray(Picture("", pixels / 255).open()) == pixels).all()
    with pytest.raises(DataError, match="between 0 and 1"):
        Picture("", pixels * 1.0).open()


def test_every_png_variant_reads_and_every_orientation_comes_out_upright(shared_data):
    def opened(name):
        with zipfile.ZipFile(shared_data / "images" / name / f"{name}.zip") as packed:
            files = [file for file in packed.namelist() if file.endswith((".png", ".jpg"))]
            return {
                f.split("/")[-1]: np.asarray(Picture(f, packed.read(f)).open(), int) for f in files
            }

    suite = opened("pngsuite")
    assert len(suite) == 161
    assert 100 < suite["basn0g16.png"].mean() < 200
    assert all((suite[n] == suite[n.replace("basi", "basn")]).all() for n in suite if "basi" in n)
    upright = opened("exif_orientation")
    assert all(np.abs(each - upright["Landscape_1.jpg"]).mean() < 6 for each in upright.values())


def test_folders_and_zips_agree_and_ignore_litter(tmp_path):
    folder = write_swatches(tmp_path / "colours", count=1)
    (folder / "red" / "0.png").rename(folder / "red" / "0.PNG")
    for litter in (".DS_Store", "red/Thumbs.db", "__MACOSX/red/._0.png", "README.txt"):
        (folder / litter).parent.mkdir(parents=True, exist_ok=True)
        (folder / litter).write_text("litter")
    flat = shutil.make_archive(tmp_path / "flat", "zip", folder)
    topped = shutil.make_archive(tmp_path / "topped", "zip", tmp_path, "colours")
    assert labels_in(folder) == labels_in(flat) == labels_in(topped) == ["blue", "green", "red"]


def test_a_table_gives_paths_relative_to_itself(tmp_path):
    folder = write_swatches(tmp_path / "colours", count=1)
    (folder / "list.csv").write_text("Photo,label\nred/0.png,warm\nblue\\0.png,cold\n")
    examples = read_examples(folder / "list.csv", Columns(), None, False)
    assert [(e.file, *e.labels) for e in examples] == [
        ("red/0.png", "warm"),
        ("blue/0.png", "cold"),
    ]


def test_loose_files_are_classes_only_where_that_is_clear(tmp_path):
    def folder_of(*names):
        folder = tmp_path / names[-1].replace("/", "-").replace(".", "-")
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            swatch("red").save(folder / name)
        return folder

    assert labels_in(folder_of("funnel.jpg", "whisk.jpg")) == ["funnel", "whisk"]
    for doubtful in (
        ["fox_1.jpg", "fox_2.jpg"],
        ["owl.jpg", "IMG_0042.jpg"],
        ["a/1.jpg", "cat.jpg"],
    ):
        with pytest.raises(DataError, match=doubtful[1][:-4]):
            labels_in(folder_of(*doubtful))


def test_an_empty_class_or_an_unreadable_example_is_named(tmp_path):
    folder = write_swatches(tmp_path / "colours")
    (folder / "pink").mkdir()
    with pytest.raises(DataError, match="pink: this class folder holds no examples"):
        labels_in(folder)
    (folder / "pink" / "broken.jpg").write_bytes(b"not a picture")
    with pytest.raises(DataError, match=r"broken\.jpg: not a readable picture"):
        labels_in(folder)


@pytest.mark.parametrize(
    ("header", "box"),
    [("xmin,ymin,xmax,ymax", "600,100,700,150"), ("X,Y,Width,Height", "0.6,0.2,0.1,0.1")],
)
def test_a_box_picks_out_a_small_subject(tmp_path, header, box):
    scene = Image.new("RGB", (1000, 500), "blue")
    scene.paste("red", (600, 100, 700, 150))
    scene.save(tmp_path / "scene.png")
    (tmp_path / "t.csv").write_text(f"image,label,{header}\nscene.png,a,{box}\nscene.png,b,,,,\n")
    part, whole = (e.item.open() for e in read_examples(tmp_path / "t.csv", Columns(), None, False))
    assert (part.getcolors(), whole.size) == ([(5000, (255, 0, 0))], (512, 256))


def test_too_many_pixels_or_unpacked_bytes_are_refused(tmp_path, monkeypatch):
    Image.new("RGB", (40, 40)).save(tmp_path / "a.bmp")
    with zipfile.ZipFile(tmp_path / "packed.zip", "w", zipfile.ZIP_DEFLATED) as packed:
        packed.write(tmp_path / "a.bmp", "dark/a.bmp")
    monkeypatch.setattr(pictures, "MOST_PIXELS", 1000)
    monkeypatch.setattr(pictures, "MOST_BYTES_IN_ZIP", 1000)
    with pytest.raises(DataError, match="over 1,000 pixels"):
        Picture("a.bmp", tmp_path / "a.bmp").open()
    with pytest.raises(DataError, match="unpacks to over"):
        read_examples(tmp_path / "packed.zip", Columns(), None, False)


def test_splits_are_not_taken_for_classes(tmp_path):
    for split in ("test", "train"):
        write_swatches(tmp_path / split, 1)
    with pytest.raises(DataError, match="'train' is a split, not a class"):
        read_examples(tmp_path, Columns(), None, False)
