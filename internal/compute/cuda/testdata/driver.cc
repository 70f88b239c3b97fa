// A stand-in for the CUDA driver, so that machines with no GPU can test the back end. It runs the
// kernels' own source on the CPU, one thread after another. A stream does nothing until it is
// waited for, which shows a missing wait; but no race between threads can show.
//
//	g++ -O2 -shared -fPIC -o DIR/libcuda.so.1 driver.cc
//	LD_LIBRARY_PATH=DIR go test -tags cuda ./...
//
// With STAND_IN_FAILS=n in the environment, the nth launch and all later ones fail.

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <string_view>
#include <vector>

using std::fabs, std::fmin, std::min;

struct Place {
	unsigned x, y;
};
static thread_local Place threadIdx, blockIdx;

#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static thread_local
#define __syncwarp()
#define SHARE(i, n) for (int i = 0; i < (n); i++) // each thread does the whole warp's part

static float rsqrtf(float x) { return 1 / std::sqrt(x); }
static unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
template <class U> static void atomicAdd(U *sum, U term) { *sum += term; }
template <class U> static void atomicMax(U *most, U next) { *most = std::max(*most, next); }

#include "../kernels.cu"

using Kernel = void (*)(void *);
using Stream = std::vector<std::function<void()>>;

template <class Args, void (*kernel)(Args)> static void thunk(void *args) { kernel(*(Args *)args); }

// allocate poisons the memory, so that reading what was never written gives a negative number or NaN.
static int allocate(void **at, size_t bytes) {
	if (posix_memalign(at, 256, bytes) != 0) return 2;
	static std::atomic<int> turn;
	memset(*at, turn++ % 2 ? 0xff : 0xbf, min(bytes, size_t(1) << 20));
	return 0;
}

extern "C" {
int cuInit() { return 0; }
int cuGetErrorString(int, const char **text) { return *text = "the stand-in failed", 0; }
int cuDeviceGet(int *device) { return *device = 0, 0; }
int cuDeviceGetName(char *name) { return strcpy(name, "stand-in"), 0; }
int cuDevicePrimaryCtxRetain(size_t *context) { return *context = 1, 0; }
int cuCtxSetCurrent() { return 0; }
int cuModuleLoadData() { return 0; }
int cuMemGetInfo_v2(size_t *free, size_t *total) { return *free = *total = size_t(2) << 30, 0; }
int cuMemAlloc_v2(void **at, size_t bytes) { return allocate(at, bytes); }
int cuMemHostAlloc(void **at, size_t bytes) { return allocate(at, bytes); }
int cuMemFree_v2(void *at) { return free(at), 0; }
int cuMemFreeHost(void *at) { return free(at), 0; }
int cuStreamCreate(Stream **stream) { return *stream = new Stream, 0; }
int cuStreamDestroy_v2(Stream *stream) { return delete stream, 0; }

int cuMemcpyAsync(void *to, void *from, size_t bytes, Stream *stream) {
	return stream->push_back([=] { memcpy(to, from, bytes); }), 0;
}

int cuMemsetD32Async(unsigned *at, unsigned word, size_t words, Stream *stream) {
	return stream->push_back([=] { std::fill_n(at, words, word); }), 0;
}

int cuStreamSynchronize(Stream *stream) {
	for (auto &work : *stream) work();
	return stream->clear(), 0;
}

int cuModuleGetFunction(Kernel *kernel, void *, const char *name) {
#define FIND(Args, k) \
	if (std::string_view(name) == #k) return *kernel = thunk<Args, k>, 0;
	FIND(Pass, backward32) FIND(Pass, backward64) FIND(Pass, climb) FIND(Pass, evaluate) FIND(Pass, descend)
	FIND(Slots, keep) FIND(Slots, score) FIND(Slots, pick)
	FIND(Rows, clear) FIND(Rows, gather) FIND(Rows, spread)
	FIND(Entries, exchange32) FIND(Entries, exchange64) FIND(Splits, split)
	return 500;
}

int cuLaunchKernel(Kernel kernel, unsigned gridX, unsigned gridY, unsigned, unsigned blockX, unsigned blockY, unsigned, unsigned, Stream *stream, void **args) {
	static std::atomic<long> launches;
	static const char *fails = getenv("STAND_IN_FAILS");
	if (fails && ++launches >= atol(fails)) return 719;
	stream->push_back([=, copy = *(std::array<long, 32> *)args[0]]() mutable {
		for (blockIdx.y = 0; blockIdx.y < gridY; blockIdx.y++)
			for (blockIdx.x = 0; blockIdx.x < gridX; blockIdx.x++)
				for (threadIdx.y = 0; threadIdx.y < blockY; threadIdx.y++)
					for (threadIdx.x = 0; threadIdx.x < blockX; threadIdx.x++) kernel(&copy);
	});
	return 0;
}
}
