// Reverses 128 numbers. The argument names a fault to commit.
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_runtime.h>

__global__ void reverse(int* numbers, bool waits, int overshoot) {
  __shared__ int staged[128];
  staged[threadIdx.x] = threadIdx.x;  // fills LDS
  const cooperative_groups::thread_group block = cooperative_groups::this_thread_block();
  (waits ? block : tiled_partition(block, 64)).sync();
  const int value = staged[127 - threadIdx.x];  // reads LDS
  numbers[threadIdx.x + overshoot] = value;     // stores
}

__global__ void load_past(volatile int* numbers) { (void)numbers[120]; }

int main(int count, char** arguments) {
  const auto is = [&](const char* fault) { return count > 1 && strcmp(arguments[1], fault) == 0; };
  int* numbers = nullptr;
  int* fewer = nullptr;
  int last = -1;
  (void)hipMalloc(&numbers, 128 * sizeof(int));
  (void)hipMalloc(&fewer, 120 * sizeof(int));
  if (is("idle")) return 0;
  reverse<<<1, 128>>>(numbers, !is("race"), is("overshoot"));
  if (is("near-load")) load_past<<<1, 1>>>(fewer);
  (void)hipMemcpy(&last, numbers + 127, sizeof last, hipMemcpyDeviceToHost);
  for (int i = 1; i < count; ++i) printf("<%s>", arguments[i]);
  if (is("echo")) putchar(getchar());
  return is("exit") ? 7 : 0;
}
