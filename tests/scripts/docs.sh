#!/usr/bin/env bash
# Runs the `sh` examples of each page of the docs, in a folder of its own.
set -euo pipefail
PATH=$(realpath "$1"):$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

ran=0
for page in "$(dirname "$0")"/../../docs/*.md; do
  # shellcheck disable=SC2016
  examples=$(sed -n '/^```sh$/,/^```$/{/^```/!p}' "$page")
  [[ -n $examples ]] || continue
  mkdir "$work/$((++ran))"
  (cd "$work/$ran" && bash -euxc "$examples" >/dev/null)
done
((ran > 0))
