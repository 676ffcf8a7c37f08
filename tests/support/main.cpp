#define DOCTEST_CONFIG_IMPLEMENT
#include "support/support.hpp"

int main(int argc, char** argv) {
  const int status = doctest::Context(argc, argv).run();
  opticl::test::finish_device();
  return status == 0 && opticl::test::skipped_any() ? OPTICL_SKIPPED_STATUS : status;
}
