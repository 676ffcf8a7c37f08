#include "common/base.cl"

typedef struct {
  int width, height;
} Size;

INLINE int2 sides_of(Size size) { return (int2)(size.width, size.height); }
INLINE int count_of(Size size) { return size.width * size.height; }
