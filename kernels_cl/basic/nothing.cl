// For timing a launch.
kernel void nothing() {}
