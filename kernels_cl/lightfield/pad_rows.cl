// Copies rows of any length into rows of whole words, filled up with zeros.
kernel void pad_rows(global const uchar* restrict rows, global uchar8* restrict padded, int row_bytes, int words,
                     long total_words) {
  const long index = get_global_id(0);
  if (index >= total_words) return;
  const int first = index % words * 8;
  global const uchar* row = rows + index / words * row_bytes;
  uchar bytes[8];
  for (int i = 0; i < 8; ++i) bytes[i] = first + i < row_bytes ? row[first + i] : 0;
  padded[index] = vload8(0, bytes);
}
