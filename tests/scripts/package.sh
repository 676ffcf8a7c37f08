#!/usr/bin/env bash
# Installs a build, moves it, and uses it from outside: the command, a C++ project, a plugin, completion and the .deb.
set -euo pipefail
build=$(realpath "$1")
tests=$(realpath "$(dirname "$0")/..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

cmake --install "$build" --prefix first >/dev/null
mv first moved
PATH=$work/moved/bin:$PATH
[[ $(ldd moved/bin/opticl) != *"$build"* ]]
opticl simulate lightfield --views 3 --size 32 -o views -q
opticl focal-stack views -o command.npy -q

for example in refocus plugin; do
  cmake -S "moved/share/opticl/examples/$example" -B "$example" -G Ninja -DCMAKE_PREFIX_PATH="$work/moved" >/dev/null
  cmake --build "$example" >/dev/null
done
refocus/refocus views library.npy
cmp command.npy library.npy

# Each release's examples, as they were then, build and run against today's library.
for release in "$tests"/released/*/; do
  rm -rf released
  cmake -S "$release" -B released -G Ninja -DCMAKE_PREFIX_PATH="$work/moved" >/dev/null
  cmake --build released >/dev/null
  if [[ -e $release/manual.cpp ]]; then released/manual; fi
  released/refocus/refocus views released.npy
  cmp command.npy released.npy
  opticl threshold views/view_0_0.png --plugin released/plugin/libthreshold.so -q
done

printf 'P2 3 1 255 10 200 90\n' >three.pgm
[[ $(OPTICL_PLUGIN_PATH=plugin opticl list) == *threshold* ]]
[[ $(opticl threshold --help --plugin plugin/libthreshold.so) == *--level* ]]
[[ $(opticl run 'threshold level=50 ! hull' three.pgm --plugin plugin/libthreshold.so) == *"count: 2"* ]]
[[ $(opticl threshold three.pgm --level 300 --plugin plugin/libthreshold.so 2>&1 || true) == *"--level is 300"* ]]
mkdir pictures
printf 'farbfeld\0\0\0\2\0\0\0\1\0\1\0\2\0\3\377\377\1\0\2\0\3\0\377\377' >pictures/two.ff
[[ $(opticl hull pictures/two.ff --where 'b3 == 768' --plugin plugin/libthreshold.so) == *"count: 1"* ]]
opticl crop --each pictures -o 'copies/{name}.ff' --plugin plugin/libthreshold.so -q
cmp pictures/two.ff copies/two.ff
if [[ -d $build/python ]]; then
  PYTHONPATH=$build/python "$build/venv/bin/python" -B -c '
import opticl
opticl.load_plugin("plugin/libthreshold.so")
assert (opticl.threshold("three.pgm", level=50).main > 0).tolist() == [[False, True, True]]'
fi
echo 'extern "C" { int opticl_plugin_interface = 999; void opticl_plugin_register() {} }' | c++ -shared -fPIC -x c++ - -o old.so
[[ $(opticl list --plugin old.so 2>&1 || true) == *"built for plugin version 999"* ]]

# shellcheck source=tools/opticl.bash
source moved/share/bash-completion/completions/opticl
COMP_WORDS=(opticl focal-stack --method sh) COMP_CWORD=3
_opticl
[[ ${COMPREPLY[*]} == shift-add ]]

if command -v dpkg-shlibdeps >/dev/null; then
  cpack --config "$build/CPackConfig.cmake" -B deb >/dev/null
  [[ $(dpkg-deb --field deb/*.deb Depends) == *libtiff*opencl* ]]
  dpkg-deb --extract deb/*.deb unpacked
  unpacked/usr/bin/opticl focal-stack views -o packaged.npy -q
  cmp command.npy packaged.npy
fi
