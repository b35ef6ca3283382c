// Needs a function that only HIP's own headers have, and one that only ROCm's math library has.
#include <hip/hip_runtime.h>

__global__ void invert(float x) { printf("%.4f\n", __hip_ds_swizzlef_N<0>(erfinvf(x))); }

int main() {
  invert<<<1, 1>>>(0.5F);
  return hipDeviceSynchronize();
}
