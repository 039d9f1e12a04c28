"""NumPy's side of npy_numpy_test.go.

It checks each TYPE-SHAPE.npy that Go has saved in a folder, and saves the same array there in other ways.
"""

import sys
from pathlib import Path

import numpy as np
from numpy.lib.format import write_array

SHAPES = {"scalar": (), "line": (11,), "plane": (5, 7), "box": (3, 4, 5), "empty": (0,), "flat": (4, 0, 2)}


def integers(i, dtype):
    return (i.astype("u8") * np.uint64(0x9E3779B97F4A7C15)).astype(dtype)


def thirds(i, dtype):
    return i.astype(dtype) / np.array(3, dtype)


def matrices(i):
    return integers(np.arange(6 * len(i)), "i4").reshape(len(i), 2, 3)


def halves(i):
    return (1 + i / 1024).astype("f2")


def laid_out(names, formats, offsets, size):
    return np.dtype({"names": list(names), "formats": formats, "offsets": offsets, "itemsize": size})


def records(i, columns, size=None):
    """Lays columns out as C and Go do. Go may pad the record to a greater size."""
    formats = [np.dtype((column.dtype, column.shape[1:])) for column in columns.values()]
    in_c = np.dtype(list(zip(columns, formats)), align=True)
    offsets = [in_c.fields[name][1] for name in columns]
    result = np.zeros(len(i), laid_out(columns, formats, offsets, size or in_c.itemsize))
    for name, column in columns.items():
        result[name] = column
    return result


def ends(tags, sizes):
    return records(tags, {"Tag": tags.astype("u1"), "Size": sizes.astype("i2")})


def samples(i):
    both = np.zeros((len(i), 2), ends(i, i).dtype)
    both[:, 0], both[:, 1] = ends(i, i), ends(0 * i + 7, -i)
    return records(i, {"Live": i % 3 > 0, "Wave": (i - 0.5j).astype("c8"), "Ends": both}, 24)


def foreign(i):
    columns = {"Größe": i / 3, "質量": halves(i), "end": ends(i, i), "Grid": matrices(i), "None": np.zeros((len(i), 0))}
    return records(i, columns, 48)  # Go pads a last field that is empty


TYPES = {
    "bool": lambda i: i % 3 > 0,
    "int": lambda i: integers(i, np.intp),
    "uint": lambda i: integers(i, np.uintp),
    "uintptr": lambda i: integers(i, np.uintp),
    "float16": halves,
    "bfloat16": lambda i: (0x3F80 + i).astype("u2"),
    "float32": lambda i: thirds(i, "f4"),
    "float64": lambda i: thirds(i, "f8"),
    "complex64": lambda i: (thirds(i, "f4") - 1j * i).astype("c8"),
    "complex128": lambda i: i / 3 - 1j * i,
    "matrix": matrices,
    "sample": samples,
    "samples": lambda i: samples(np.arange(2 * len(i))).reshape(len(i), 2),
    "foreign": foreign,
    "latin": lambda i: records(i, {"Größe": i / 3}),
    "nothing": lambda i: records(i, {}),
}
for integer in "int8 int16 int32 int64 uint8 uint16 uint32 uint64".split():
    TYPES[integer] = lambda i, dtype=integer: integers(i, dtype)


def with_gaps(dtype, gap):
    """Returns the dtype with so many bytes around each field, at every depth."""
    if dtype.subdtype:
        return np.dtype((with_gaps(dtype.base, gap), dtype.shape))
    if dtype.names is None:
        return dtype
    formats = [with_gaps(dtype[name], gap) for name in dtype.names]
    ends_of_gaps = np.cumsum([gap] + [field.itemsize + gap for field in formats]).tolist()
    return laid_out(dtype.names, formats, ends_of_gaps[:-1], ends_of_gaps[-1])


def exchange(stem, want):
    for mode in [None, "r"] if want.nbytes else [None]:
        got = np.load(f"{stem}.npy", mmap_mode=mode)
        assert got.dtype == want.dtype and got.shape == want.shape, (stem, got.dtype, got.shape)
        assert np.all(got == want), stem
    for order in "CF":
        for byte_order in "<>":
            np.save(f"{stem}-{order}{byte_order}.npy", want.astype(want.dtype.newbyteorder(byte_order), order=order))
    np.save(f"{stem}-packed.npy", want.astype(with_gaps(want.dtype, 0)))
    np.save(f"{stem}-spread.npy", want.astype(with_gaps(want.dtype, 3).newbyteorder(">"), order="F"))
    for version in 2, 3:
        with open(f"{stem}-version{version}.npy", "wb") as file:
            write_array(file, want, (3 if "質量" in (want.dtype.names or ()) else version, 0))


folder = Path(sys.argv[1])
for type_name, values in TYPES.items():
    for shape_name, shape in SHAPES.items():
        flat = values(np.arange(np.prod(shape, dtype=int)))
        exchange(folder / f"{type_name}-{shape_name}", flat.reshape(shape + flat.shape[1:]))
for name, dtype in {"objects": object, "text": "U2", "times": "M8[ns]", "long": np.longdouble}.items():
    np.save(folder / f"{name}.npy", np.zeros(2, dtype))
