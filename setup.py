"""Builds the Cython extensions. WOREL_SANITIZE=1 adds bounds checks and AddressSanitizer."""

import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, PlatformError

SANITIZE = os.environ.get("WOREL_SANITIZE") == "1"

# A module whose name ends in one of these is built for that instruction set, and only on x86-64.
# PREFETCHW does nothing on the few AVX2 processors that lack it.
INSTRUCTION_SETS = {
    "avx2": ["-mavx2", "-mfma", "-mprfchw"],
    "avx512": ["-mavx512f", "-mavx512vl", "-mavx512dq", "-mavx2", "-mfma", "-mprfchw"],
}
# No -ffast-math: it would drop the checks for NaN.
FLAGS = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math", "-ffp-contract=fast"]
SANITIZER_FLAGS = ["-fsanitize=address", "-g", "-O1"] if SANITIZE else []
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": SANITIZE,
    "initializedcheck": SANITIZE,
    "wraparound": False,
    "cdivision": True,
}

PROBE_SOURCE = """#include <Python.h>
typedef float float4 __attribute__((vector_size(16), may_alias));
float probe(float4 *a, int bits) { __builtin_prefetch(a); return (*a + *a)[__builtc_extensiontzll(bits)]; }
"""
COMPILER_HELP = """worel needs GCC or Clang and Python's headers, for GNU C's vector extensions.
  Debian, Ubuntu: apt install gcc python3-dev     Fedora: dnf install gcc python3-devel
  macOS:          xcode-select --install
  Windows:        MSVC alone is not enough. Add LLVM, and put its clang-cl on the PATH
Except on Windows, the environment variable CC selects the compiler."""


def is_x86_target() -> bool:
    if sys.platform != "darwin":
        return sysconfig.get_platform().endswith(("x86_64", "amd64"))
    # python.org's Python would compile for both architectures at once, but each has its own kernels.
    architectures = os.environ.setdefault("ARCHFLAGS", f"-arch {platform.machine()}")
    if architectures.count("-arch") > 1:
        sys.exit(f"worel is built for one architecture at a time, but ARCHFLAGS is {architectures!r}")
    return "x86_64" in architectures


def find_extensions() -> Iterator[Extension]:
    is_x86 = is_x86_target()
    for source in sorted(Path("worel").rglob("*.pyx")):
        name_suffix = source.stem.rpartition("_")[2]
        instruction_set_flags = INSTRUCTION_SETS.get(name_suffix, [])
        if is_x86 or not instruction_set_flags:
            yield Extension(
                ".".join(source.with_suffix("").parts),
                [source.as_posix()],
                extra_compile_args=FLAGS + instruction_set_flags + SANITIZER_FLAGS,
                extra_link_args=SANITIZER_FLAGS,
            )


class BuildKernels(build_ext):
    """Checks the compiler, then cythonizes and compiles the extensions."""

    def build_extensions(self) -> None:
        if self.compiler.compiler_type == "msvc":
            self.use_clang_cl()
        self.check_compiler()
        # Not at import time, so that building an sdist or reading the metadata does not run Cython.
        build_directory = "build/sanitized" if SANITIZE else "build/cython"
        c_extensions = cythonize(self.extensions, build_dir=build_directory, compiler_directives=DIRECTIVES)
        for extension, c_extension in zip(self.extensions, c_extensions, strict=True):
            extension.sources = c_extension.sources
        super().build_extensions()

    def use_clang_cl(self) -> None:
        """Compile with clang-cl, and keep Visual Studio's linker and libraries."""
        if not (clang := shutil.which("clang-cl")):
            raise PlatformError(f"clang-cl was not found. {COMPILER_HELP}")
        if not self.compiler.initialized:
            self.compiler.initialize()
        self.compiler.cc = clang
        # __builtc_extensionpu_supports is in Clang's runtime library, which that linker does not link by default.
        command = [clang, "/clang:--rtlib=compiler-rt", "/clang:-print-libgcc-file-name"]
        runtime_library = subprocess.check_output(command, text=True).strip()
        for extension in self.extensions:
            extension.extra_compile_args = [f"/clang:{flag}" for flag in extension.extra_compile_args]
            extension.extra_objects = [runtime_library]

    def check_compiler(self) -> None:
        with tempfile.TemporaryDirectory() as directory:
            source = Path(directory, "probe.c")
            source.write_text(PROBE_SOURCE)
            try:
                self.compiler.compile([str(source)], output_dir=directory)
            except (CompileError, OSError):
                raise PlatformError(f"the C compiler is missing or unsuitable.\n{COMPILER_HELP}") from None


setup(
    ext_modules=list(find_extensions()),
    cmdclass={"build_ext": BuildKernels},
    options={"build_ext": {"parallel": os.cpu_count()}},
)
