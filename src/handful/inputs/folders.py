"""Folders and zips: which files in them count, and which class each belongs to."""

import posixpath
import re
import zipfile
from collections import defaultdict
from collections.abc import Container, Iterator
from pathlib import Path, PurePath
from weakref import WeakKeyDictionary

from handful.errors import DataError
from handful.feedback import counted, listing, notice
from handful.inputs import tables
from handful.inputs.idx_files import is_idx
from handful.inputs.items import Item, Kind
from handful.inputs.limits import check_expansion
from handful.inputs.pictures import File, Picture, has_picture_suffix
from handful.inputs.text_files import read_lines, read_text

_LITTER = {"__macosx", "thumbs.db", "desktop.ini", "__pycache__"}
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev"}
_CAMERA_NAME = re.compile(r"(?i)(img|dsc[nf]?|pxl|image|photo|pic|screen ?shot|scan)?[\W_]*\d.*")
_OMNIGLOT_CLASS = re.compile(r"character\d\d")
_NUMBERING = re.compile(r"(?i)[\W_]*(\d+|copy)\W*$")

_contents = WeakKeyDictionary[zipfile.ZipFile, dict[str, list[str]]]()


def is_folder(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() == ".zip"


def folder_files(path: Path, kind: Kind | None) -> list[File]:
    """Return the pictures below a folder or zip, or its text files, or else a folder's tables."""
    files = list(_walk(_open(path)))
    return _usable(path, files, kind, tables.SUFFIXES if path.is_dir() else ())


def holds_tables(folder: Path) -> bool:
    """Say whether a folder's inputs are tables, as they are where it has no other."""
    names = [file.name.lower() for file in _walk(folder)]
    has_items = any(has_picture_suffix(name) or name.endswith(".txt") for name in names)
    return not has_items and any(name.endswith(tuple(tables.SUFFIXES)) for name in names)


def to_folder_item(file: File) -> Item:
    """Return a picture, or the whole of a text file."""
    return Picture(str(file), file) if has_picture_suffix(file.name) else read_text(file).strip()


def folder_classes(path: Path, kind: Kind | None) -> list[tuple[Item, str]]:
    """Return items with their labels: a subfolder a class, or else a file a class."""
    root = _open(path)
    # Zipping a folder usually keeps the folder itself on top.
    if not path.is_dir() and len(top := _children(root)) == 1 and top[0].is_dir():
        root = top[0] if _has_subfolders(top[0]) or top[0].name == path.stem else root

    owners = {str(file): child for child in _children(root) for file in _walk(child)}
    files = _usable(path, list(_walk(root)), kind)
    folders = [child for child in _children(root) if child.is_dir()]
    if not folders:
        return _loose_classes(path, files)

    if loose := [file.name for file in files if not owners[str(file)].is_dir()]:
        raise DataError(
            f"{path}: {listing(loose)} lie beside the class folders "
            f"{listing(folder.name for folder in folders)}, and each would become a class of its "
            "own. Move them into a class folder, or out of this one."
        )
    if splits := [f for f in folders if f.name.lower() in _SPLITS and _has_subfolders(f)]:
        splits.sort(key=lambda folder: "train" not in folder.name.lower())
        raise DataError(f"{path}: {splits[0].name!r} is a split, not a class. Give {splits[0]}.")
    labels = [owners[str(file)].name for file in files]
    if empty := [folder for folder in folders if folder.name not in set(labels)]:
        raise DataError(
            f"{empty[0]}: this class folder holds no examples. Put one in it, or remove it. "
            "A class with a name alone goes in --labels."
        )
    parents = [PurePath(str(file)).parts[-3:-1] for file in files]
    is_nested = any(map(_has_subfolders, folders))
    if is_nested and all(_OMNIGLOT_CLASS.fullmatch(parts[-1]) for parts in parents):
        labels = list(map("/".join, parents))
    return list(zip(map(to_folder_item, files), labels, strict=True))


def _loose_classes(path: Path, files: list[File]) -> list[tuple[Item, str]]:
    stems = [file.stem for file in files]
    unnumbered = {_NUMBERING.sub("", stem).casefold() for stem in stems}
    if len(unnumbered) < len(set(map(str.casefold, stems))) or any(
        map(_CAMERA_NAME.fullmatch, stems)
    ):
        raise DataError(
            f"{path}: it has no subfolders, so each file's name would be a class: "
            f"{listing(stems)}. Put each class's files in a subfolder named after the class."
        )
    if has_picture_suffix(files[0].name):
        return [(to_folder_item(file), file.stem) for file in files]
    return [(line, file.stem) for file in files for line in read_lines(file)]


def _has_subfolders(folder: File) -> bool:
    return any(child.is_dir() for child in _children(folder))


def _open(path: Path) -> File:
    try:
        if path.is_dir():
            return path
        packed = zipfile.ZipFile(path)
        check_expansion(e for e in packed.infolist() if e.filename.lower().endswith(".txt"))
        return zipfile.Path(packed)
    except (OSError, ValueError, zipfile.BadZipFile) as error:
        raise DataError(f"{path}: not a zip that can be read ({error}). Zip it again.") from error


def _children(folder: File) -> list[File]:
    try:
        children = list(folder.iterdir()) if isinstance(folder, Path) else _zipped(folder)
    except OSError as error:
        raise DataError(f"{folder}: cannot be listed ({error.strerror}). Check it.") from error
    kept = [c for c in children if not c.name.startswith(".") and c.name.lower() not in _LITTER]
    return sorted(kept, key=lambda child: child.name)


def _zipped(folder: zipfile.Path) -> list[File]:
    """zipfile's own `iterdir` goes through the whole zip for every folder."""
    if folder.root not in _contents:
        found = defaultdict[str, list[str]](list)
        for name in folder.root.namelist():
            found[posixpath.dirname(name.rstrip("/"))].append(name)
        _contents[folder.root] = found
    names = _contents[folder.root][folder.at.rstrip("/")]
    return [zipfile.Path(folder.root, name) for name in names]


def _walk(entry: File, above: tuple[Path, ...] = ()) -> Iterator[File]:
    if not entry.is_dir():
        yield entry
        return
    if isinstance(entry, Path):
        if entry.resolve() in above:  # A link back up the tree.
            return
        above = (*above, entry.resolve())
    for child in _children(entry):
        yield from _walk(child, above)


def _usable(
    path: Path, files: list[File], kind: Kind | None, or_else: Container[str] = ()
) -> list[File]:
    pictures = [file for file in files if has_picture_suffix(file.name)]
    texts = [file for file in files if file.suffix.lower() == ".txt"]
    usable = texts or pictures if kind == "text" else pictures or texts
    usable = usable or [file for file in files if file.suffix.lower() in or_else]
    if not usable and (sets := [file.name for file in files if is_idx(file.name)]):
        raise DataError(f"{path}: holds idx files. Give one of them: {listing(sets)}.")
    if not usable:
        raise DataError(f"{path}: holds no pictures and no .txt files. Check the path.")
    used = set(map(str, usable))
    if others := [file.name for file in files if str(file) not in used]:
        notice(f"{path}: skipped {counted(len(others), 'other file')}: {listing(others, 3)}.")
    return usable
