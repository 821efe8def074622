"""The many spellings of a dtype."""

import sys

# The library's names, and those that NumPy, ml_dtypes, PyTorch, CuPy and JAX share.
LONG_NAMES = {
    "i8": "int8",
    "u8": "uint8",
    "i32": "int32",
    "i64": "int64",
    "e4m3": "float8_e4m3fn",
    "e5m2": "float8_e5m2",
    "f16": "float16",
    "bf16": "bfloat16",
    "f32": "float32",
    "f64": "float64",
    "c64": "complex64",
    "c128": "complex128",
}


class _ShortNames(dict[object, str]):
    """From a name or an array library's dtype to the library's name. It learns the latter."""

    def __missing__(self, dtype: object) -> str:
        # A dtype of the other byte order prints as ">f4", and so is refused.
        name = str(dtype).removeprefix("torch.")
        if isinstance(dtype, type) and "numpy" in sys.modules:
            name = str(sys.modules["numpy"].dtype(dtype))
        if name not in self:
            raise TypeError(f"dtype {name} is not one of {', '.join(LONG_NAMES.values())}")
        self[dtype] = self[name]
        return self[name]


SHORT_NAMES = _ShortNames()
for _short, _long in LONG_NAMES.items():
    SHORT_NAMES[_short] = SHORT_NAMES[_long] = _short
