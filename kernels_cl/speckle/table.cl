// Reading the seeing tables between their levels, rows and rings.
#include "speckle/layout.cl"

INLINE float row_of(Table table, float d_over_r0) {
  return (table.rows - 1) * clamp(log(d_over_r0 / table.least) / log(table.most / table.least), 0.0f, 1.0f);
}

INLINE int level_of(Table table, float fade) { return (int)rint(fade * (table.levels - 1)); }

// `part` is the way from a ring to the next.
INLINE float2 table_at(global const float2* values, Table table, int level, float row, int ring, float part) {
  const int first_row = min((int)row, table.rows - 2);
  global const float2* at = values + (level * table.rows + first_row) * table.rings + ring;
  return mix(mix(at[0], at[1], part), mix(at[table.rings], at[table.rings + 1], part), row - first_row);
}

// The still-air transfer function over the turbulent one's rms, and over the stack's. Their logarithms start as
// rho^(5/3), less what tilt takes.
INLINE float2 gains_at(global const float2* log_gains, Table table, float fade, float d_over_r0, float rho) {
  const int ring = min((int)rho, table.rings - 2);
  const float part = ring > 1 ? rho - ring : (powr(rho, 1.55f) - ring) / (ring ? 1.928f : 1);
  return exp(table_at(log_gains, table, level_of(table, fade), row_of(table, d_over_r0), ring, part));
}
