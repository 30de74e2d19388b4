#!/bin/bash
# Usage: compile_examples.sh PAGE COMPILER...; compiles each ```cpp block of a Markdown page.
#
# For writers. A block is one of two things:
#   - A whole program, with its own #include lines and a main(). It is compiled by itself.
#   - A fragment at namespace scope: kernels, functions, constants. It gets <safetile/safetile.hpp>, a few standard
#     headers, `namespace st = safetile` and `using st::dyn`. It sees the page's earlier fragments, and may reuse their
#     names. Put statements in a function.
# Mark code that must not compile, or that is only a sketch, as ```text.
set -euo pipefail

page=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

awk -v scratch="$scratch" -v page="$page" '
  function finish(    file) {
    if (code ~ /int main *\(/) {
      file = scratch "/program_" start ".cpp"
      printf "#line %d \"%s\"\n%s", start, page, code > file
    } else {
      fragments = fragments "namespace line_" start " {\n#line " start " \"" page "\"\n" code
      closers = closers "}"
    }
  }
  inside && /^ *```/ { inside = 0; finish(); next }
  inside && /^ *#include/ { includes = includes $0 "\n" }
  inside { code = code $0 "\n" }
  /^ *```(cpp|c\+\+) *$/ { inside = 1; start = NR + 1; code = "" }
  END {
    if (inside) { print page ":" start ": this block is never closed"; exit 1 }
    if (fragments == "") exit
    file = scratch "/fragments.cpp"
    print "#include <safetile/safetile.hpp>\n#include <cmath>\n#include <cstdio>\n#include <vector>\n" includes > file
    print "namespace st = safetile;\nusing st::dyn;\n" fragments closers > file
  }' "$page"

shopt -s nullglob
files=("$scratch"/*.cpp)
if ((${#files[@]} == 0)); then
  echo "skipped: $page has no C++ examples"
  exit 77
fi
"${@:2}" -fsyntax-only "${files[@]}"
