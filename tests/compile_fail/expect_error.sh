#!/bin/bash
# Usage: expect_error.sh WORDS COMPILER...; passes if the compiler fails and its first error line has the words.
set -u
export LC_ALL=C

letters() { tr -cd '[:alnum:]' <<<"${1,,}"; }

if output=$("${@:2}" 2>&1); then
  echo "this compiled, but must not"
  exit 1
fi
first_error=$(grep -m 1 'error: ' <<<"$output")
if [[ $(letters "${first_error#*error: }") != *"$(letters "$1")"* ]]; then
  printf 'the first error must say: %s\n\n%s\n' "$1" "$output"
  exit 1
fi
