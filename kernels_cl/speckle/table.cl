// Reading the seeing tables between their levels, rows and rings.
#include "speckle/layout.cl"

INLINE float row_of(Table table, float d_over_r0) {
  return (table.rows - 1) * clamp(log(d_over_r0 / table.least) / log(table.most / table.least), 0.0f, 1.0f);
}

// `fade` runs from 0 to 1 through the levels. `part` is the way from a ring to the next.
INLINE float table_at(global const float* values, Table table, float fade, float row, int ring, float part) {
  const float level = fade * (table.levels - 1);
  const int first_level = min((int)level, max(table.levels - 2, 0)), first_row = min((int)row, table.rows - 2);
  float both[2];
  UNROLL
  for (int i = 0; i < 2; ++i) {
    global const float* at =
        values + (min(first_level + i, table.levels - 1) * table.rows + first_row) * table.rings + ring;
    both[i] = mix(mix(at[0], at[1], part), mix(at[table.rings], at[table.rings + 1], part), row - first_row);
  }
  return mix(both[0], both[1], level - first_level);
}

// The still-air transfer function over the turbulent one. Its logarithm starts as rho^(5/3), less what tilt takes.
INLINE float gain_at(global const float* log_gains, Table table, float fade, float d_over_r0, float rho) {
  const int ring = min((int)rho, table.rings - 2);
  const float part = ring > 1 ? rho - ring : (powr(rho, 1.55f) - ring) / (ring ? 1.928f : 1);
  return exp(table_at(log_gains, table, fade, row_of(table, d_over_r0), ring, part));
}
