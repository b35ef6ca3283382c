#include "hip/device_ints.hpp"
#include "hip/kernels.hpp"

namespace mxv::testing {
namespace {

using namespace ::testing;

class HipStreams : public HipTest {
 protected:
  HipStreams() {
    EXPECT_HIP(hipStreamCreateWithFlags(&producer, hipStreamNonBlocking));
    EXPECT_HIP(hipStreamCreateWithFlags(&consumer, hipStreamNonBlocking));
    EXPECT_HIP(hipEventCreate(&event));
  }

  /// numbers[to] = numbers[from] + 1
  void step(int to, int from, hipStream_t stream) const {
    launch_add(numbers.data() + to, numbers.data() + from, 1, 1, 1, 0, stream);
  }

  std::vector<int> finished() const {
    EXPECT_HIP(hipDeviceSynchronize());
    return numbers.read();
  }

  const DeviceInts numbers{{10, 0, 0}};
  hipStream_t producer = nullptr;
  hipStream_t consumer = nullptr;
  hipEvent_t event = nullptr;
};

TEST_F(HipStreams, AConsumerThatDoesNotWaitRunsTooEarly) {
  step(1, 0, producer);
  step(2, 1, consumer);
  EXPECT_THAT(finished(), ElementsAre(10, 11, 1));
  EXPECT_THAT(take_findings(), ElementsAre(HasSubstr("error stream-race")));
}

TEST_F(HipStreams, AnEventOrdersTwoStreams) {
  step(1, 0, producer);
  EXPECT_HIP(hipEventRecord(event, producer));
  EXPECT_HIP(hipStreamWaitEvent(consumer, event));
  EXPECT_HIP(hipEventDestroy(event));
  step(2, 1, consumer);
  EXPECT_THAT(finished(), ElementsAre(10, 11, 12));
}

TEST_F(HipStreams, TheDefaultStreamWaitsForBlockingStreamsAlone) {
  hipStream_t blocking = nullptr;
  EXPECT_HIP(hipStreamCreate(&blocking));
  step(1, 0, blocking);
  step(2, 0, producer);
  EXPECT_THAT(numbers.read(), ElementsAre(10, 11, 0));
  EXPECT_HIP(hipStreamDestroy(producer));
  EXPECT_THAT(numbers.read(), ElementsAre(10, 11, 11));
  EXPECT_THAT(take_findings(), ElementsAre(HasSubstr("error stream-race")));
  EXPECT_EQ(hipStreamSynchronize(producer), hipErrorInvalidHandle);
}

TEST_F(HipStreams, OrdinaryHostMemoryIsFreeOnceACopyReturns) {
  int value = 5;
  EXPECT_HIP(hipMemcpyAsync(numbers.data(), &value, 4, hipMemcpyHostToDevice, producer));
  value = 99;
  step(1, 0, producer);
  EXPECT_HIP(hipMemcpyAsync(&value, numbers.data() + 1, 4, hipMemcpyDeviceToHost, producer));
  EXPECT_EQ(value, 6);
}

TEST_F(HipStreams, AFreeOnAStreamWaitsItsTurn) {
  int* workspace = nullptr;
  EXPECT_HIP(hipMallocAsync(&workspace, 4, producer));
  EXPECT_HIP(hipMemsetD32Async(workspace, 7, 1, producer));
  launch_add(numbers.data(), workspace, 1, 1, 1, 0, producer);
  EXPECT_HIP(hipFreeAsync(workspace, producer));
  EXPECT_THAT(finished(), ElementsAre(8, 0, 0));
}

TEST_F(HipStreams, AHostFunctionThatSynchronizesDoesNotOvertakeItself) {
  const auto set_first = [](void* first) {
    EXPECT_HIP(hipDeviceSynchronize());
    EXPECT_HIP(hipMemsetD32(first, 20, 1));
  };
  EXPECT_HIP(hipLaunchHostFunc(producer, set_first, numbers.data()));
  step(1, 0, producer);
  EXPECT_THAT(finished(), ElementsAre(20, 21, 0));
  // The fill is on the default stream, for which the producer does not wait.
  EXPECT_THAT(take_findings(), ElementsAre(HasSubstr("error stream-race")));
}

TEST_F(HipStreams, OnlyRecordedEventsHaveATime) {
  hipEvent_t stop = nullptr;
  float milliseconds = 0;
  EXPECT_HIP(hipEventCreate(&stop));
  EXPECT_HIP(hipEventRecord(event, producer));
  EXPECT_EQ(hipEventElapsedTime(&milliseconds, event, stop), hipErrorInvalidHandle);
  step(1, 0, producer);
  EXPECT_HIP(hipEventRecord(stop, producer));
  EXPECT_HIP(hipEventElapsedTime(&milliseconds, event, stop));
  EXPECT_GT(milliseconds, 0);
}

TEST_F(HipStreams, AGraphReplaysWhatItsStreamsCaptured) {
  int host_calls = 0;
  hipGraph_t graph = nullptr;
  hipGraphExec_t executable = nullptr;
  EXPECT_HIP(hipStreamBeginCapture(producer, hipStreamCaptureModeGlobal));
  step(0, 0, producer);
  EXPECT_HIP(hipEventRecord(event, producer));
  EXPECT_HIP(hipStreamWaitEvent(consumer, event));
  step(1, 0, consumer);
  EXPECT_HIP(hipEventRecord(event, consumer));
  EXPECT_HIP(hipStreamWaitEvent(producer, event));
  EXPECT_HIP(hipLaunchHostFunc(producer, [](void* count) { ++*static_cast<int*>(count); }, &host_calls));
  EXPECT_EQ(hipStreamEndCapture(consumer, &graph), hipErrorStreamCaptureUnmatched);
  EXPECT_HIP(hipStreamEndCapture(producer, &graph));
  EXPECT_THAT(finished(), ElementsAre(10, 0, 0));

  EXPECT_HIP(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  EXPECT_HIP(hipGraphDestroy(graph));
  EXPECT_HIP(hipGraphLaunch(executable, nullptr));
  EXPECT_HIP(hipStreamSynchronize(nullptr));
  EXPECT_HIP(hipGraphLaunch(executable, consumer));
  EXPECT_THAT(finished(), ElementsAre(12, 13, 0));
  EXPECT_EQ(host_calls, 2);
}

}  // namespace
}  // namespace mxv::testing
