// SOURCE comes from the host. opticl's own kernel files can be included too.
kernel void threshold(global const SOURCE* values, long count, float level, global uchar* mask) {
  const long i = get_global_id(0);
  // The work is rounded up to whole groups.
  if (i < count) mask[i] = values[i] > level ? 255 : 0;
}
