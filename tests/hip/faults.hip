// Host programs, each with one fault that its second argument mends: faults NAME [mended].
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstring>

__global__ void fill(int* to, int step) { to[threadIdx.x * step] = 1; }
__global__ void add(int* to, const int* from) { to[threadIdx.x] = from[threadIdx.x] + 1; }
__global__ void trap(bool mended) {
  if (!mended) __builtin_trap();
}
__global__ void rotate(int* numbers) {
  const auto grid = cooperative_groups::this_grid();
  numbers[blockIdx.x] = static_cast<int>(blockIdx.x);
  grid.sync();
  const int next = numbers[(blockIdx.x + 1) % gridDim.x];
  grid.sync();
  numbers[blockIdx.x] = next;
}

namespace {

bool mended;
int* first;
int* second;
int result[64];
hipStream_t side;

void join(hipStream_t from, hipStream_t to) {
  hipEvent_t event;
  (void)hipEventCreate(&event);
  (void)hipEventRecord(event, from);
  (void)hipStreamWaitEvent(to, event, 0);
}

void two_streams(hipStream_t producer, hipStream_t consumer) {
  fill<<<1, 64, 0, producer>>>(first, 1);
  if (mended) join(producer, consumer);
  (void)hipMemsetAsync(first, 0, 4, consumer);
}

template <class Body>
void in_a_graph(Body body) {
  hipGraph_t graph;
  hipGraphExec_t executable;
  (void)hipStreamBeginCapture(side, hipStreamCaptureModeGlobal);
  body();
  if (hipStreamEndCapture(side, &graph) != hipSuccess) return;
  (void)hipGraphInstantiateWithFlags(&executable, graph, 0);
  (void)hipGraphLaunch(executable, side);
}

struct Scenario {
  const char* name;
  void (*run)();
};

const Scenario kScenarios[] = {
    {"overrun", [] { fill<<<1, mended ? 64 : 65>>>(first, 2); }},
    {"trap",
     [] {
       trap<<<1, 1>>>(mended);
       std::printf("%d %d", hipDeviceSynchronize() != hipSuccess, hipMalloc(&first, 4) != hipSuccess);
     }},
    {"undefined",
     [] {
       if (mended) fill<<<1, 64>>>(first, 1);
       add<<<1, 64>>>(second, first);
       (void)hipMemcpy(result, second, sizeof result, hipMemcpyDeviceToHost);
     }},
    {"unwritten",
     [] {
       fill<<<1, mended ? 64 : 63>>>(first, 1);
       (void)hipMemcpy(result, first, sizeof result, hipMemcpyDeviceToHost);
     }},
    {"null-to-side", [] { two_streams(nullptr, side); }},
    {"side-to-null", [] { two_streams(side, nullptr); }},
    {"per-thread", [] { two_streams(hipStreamPerThread, side); }},
    {"interleaved",
     [] {
       fill<<<1, 32, 0, side>>>(first, 2);
       fill<<<1, 32>>>(first + (mended ? 1 : 62), 2);
     }},
    {"overwrite",
     [] {
       (void)hipMemcpy(first, result, sizeof result, hipMemcpyHostToDevice);
       add<<<1, 64, 0, side>>>(second, first);
       fill<<<1, 64>>>(first + (mended ? 64 : 63), 1);
     }},
    {"free",
     [] {
       fill<<<1, 64>>>(first, 1);
       (void)hipFreeAsync(first, mended ? nullptr : side);
     }},
    {"pinned-read",
     [] {
       int* pinned;
       (void)hipHostMalloc(&pinned, 256);
       fill<<<1, 64>>>(first, 1);
       (void)hipMemcpyAsync(pinned, first, 256, hipMemcpyDeviceToHost, nullptr);
       if (mended) (void)hipStreamSynchronize(nullptr);
       result[0] = *static_cast<volatile int*>(pinned);
     }},
    {"pinned-write",
     [] {
       int* pinned;
       (void)hipHostMalloc(&pinned, 256);
       (void)hipMemcpyAsync(first, pinned, 128, hipMemcpyHostToDevice, side);
       pinned[mended ? 32 : 31] = 1;
     }},
    {"dereference",
     [] {
       fill<<<1, 64>>>(first, 1);
       if (mended) (void)hipDeviceSynchronize();
       std::printf("%d", first[5]);
     }},
    {"registered",
     [] {
       void* address = result;
       (void)hipHostRegister(result, sizeof result, 0);
       if (mended) (void)hipHostGetDevicePointer(&address, result, 0);
       fill<<<1, 64>>>(static_cast<int*>(address), 1);
       (void)hipDeviceSynchronize();
       std::printf("%d", result[63]);
     }},
    {"capture-malloc",
     [] { in_a_graph([] { (void)(mended ? hipMallocAsync((void**)&first, 4, side) : hipMalloc(&first, 4)); }); }},
    {"capture-memset",
     [] { in_a_graph([] { (void)(mended ? hipMemsetAsync(first, 0, 4, side) : hipMemset(first, 0, 4)); }); }},
    {"graph-branches",
     [] {
       in_a_graph([] {
         join(side, hipStreamPerThread);
         two_streams(side, hipStreamPerThread);
         join(hipStreamPerThread, side);
       });
     }},
    {"cooperative",
     [] {
       void* arguments[] = {static_cast<void*>(&first)};
       (void)hipLaunchCooperativeKernel(rotate, mended ? 5 : 9000, 1, arguments, 0, nullptr);
       if (mended) (void)hipMemcpy(result, first, 20, hipMemcpyDeviceToHost);
       std::printf("%d %d", result[0], result[4]);
     }},
};

}  // namespace

int main(int count, char** arguments) {
  mended = count > 2;
  (void)hipMalloc(&first, 512);
  (void)hipMalloc(&second, 512);
  (void)hipStreamCreateWithFlags(&side, hipStreamNonBlocking);
  for (const Scenario& scenario : kScenarios) {
    if (std::strcmp(scenario.name, arguments[1]) == 0) scenario.run();
  }
}
