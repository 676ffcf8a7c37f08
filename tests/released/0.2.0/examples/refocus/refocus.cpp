// Refocuses a light field: refocus VIEWS STACK.
#include <iostream>
#include <opticl/io.hpp>
#include <opticl/lightfield.hpp>

int main(int argc, char** argv) try {
  using namespace opticl;
  if (argc != 3) throw InputError("usage: refocus VIEWS STACK");
  const HostArray views = io::read_light_field({argv[1]}).array;
  FocalStack refocus(Device::open(), views.spec());
  io::write(argv[2], {refocus.run({views})[0], Kind::planes});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
