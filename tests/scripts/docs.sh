#!/usr/bin/env bash
# Runs the `sh` examples of each page of the docs, today's and each release's, in a folder of its own.
set -euo pipefail
PATH=$(realpath "$1"):$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

project=$(dirname "$0")/../..
declare -A ran=()
for page in "$project"/docs/{,tutorials/}*.md "$project"/tests/released/*/docs/*.md; do
  # shellcheck disable=SC2016
  examples=$(sed -n '/^```sh$/,/^```$/{/^```/!p}' "$page")
  [[ -n $examples && -z ${ran[$examples]:-} ]] || continue
  ran[$examples]=$page
  mkdir "$work/${#ran[@]}"
  (cd "$work/${#ran[@]}" && bash -euxc "$examples" >/dev/null)
done
((${#ran[@]} > 0))
