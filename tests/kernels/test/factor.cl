float scaled(float value) {
#ifdef BREAK_INCLUDED
  value += undeclared_on_line_3;
#endif
  return value * FACTOR;
}
