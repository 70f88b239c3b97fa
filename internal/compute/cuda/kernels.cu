// The GPU's kernels. bound.Host and attack.Host define what they compute, and kernels.go mirrors
// their arguments. After a change, run go generate; see gen/main.go.
//
// An array holds a row for each neuron or slot, in groups of 128 lanes: [group][row][lane]. In the
// passes one warp computes one tile, up to 16 neurons in 32 vectors of lanes, and finishes each neuron
// while it is still in registers.

// SHARE divides a loop among the threads of a warp.
#ifndef SHARE
#define SHARE(i, n) for (int i = threadIdx.x; i < (n); i += 32)
#endif
#define INLINE __device__ __forceinline__
#define KERNEL(name, Args) extern "C" __global__ void name(const Args a)
#define PASS(name, blocks) extern "C" __global__ void __launch_bounds__(32 * Warps, blocks) name(const Pass a)
#define LANES(i) _Pragma("unroll") for (int i = 0; i < Vector<T>::N; i++)

constexpr int Group = 128;   // lanes
constexpr int Warps = 4;     // in a block
constexpr int TileRows = 16; // at most
constexpr int Stride = 8;    // columns in flight; a tile has a multiple of this
constexpr int Chunk = 32;    // columns whose weights are in shared memory
constexpr int Run = 32;      // rows that one thread of the other kernels takes

template <class T> struct alignas(16) Vector {
	static constexpr int N = 16 / sizeof(T);
	T v[N];
};
using Floats = Vector<float>;

template <class T> struct Array {
	T *cells;
	long long rows;
	INLINE T *at(int row, int lane) const { return cells + (lane / Group * rows + row) * Group + lane % Group; }
};

template <class T> INLINE Vector<T> &vector(T *cell) { return *(Vector<T> *)cell; }

// The parts of the array of a batch's state. Each has a row for each slot.
enum Part { Params, Phases, Saved, Moment1, Moment2, Means, Best, Coefficients };

// A Tile has its neurons at index, padded to TileRows, and then its columns. Its weights are
// [column][row], with the rows padded to a multiple of 4.
struct alignas(16) Tile {
	int rows, cols, index, weights; // weights counts in fours
};

// An input has its centre as the bias and its radius as the slack. A ReLU has lo ≤ 0 ≤ hi.
template <class T> struct alignas(16) Neuron {
	T bias, slack, lo, hi;
};

struct Pass {
	const Tile *tiles;
	const int *index;
	const void *weights, *neurons;
	Array<void> values;
	Array<float> state;
	void *sums;                  // by lane
	const float *first, *second; // by lane; each kernel says what they are
	int count;                   // of tiles
	int start, free, slot;       // of the layer
	int slots;                   // of the net
	int keep;                    // whether a forward pass may follow
	float scale, step, rate1, rate2;
};

// A Row is what a warp knows of one neuron of its tile.
template <class T> struct alignas(16) Row : Neuron<T> {
	T chord;
	int neuron, slot; // the slot is negative if the neuron is not free
};

template <class T> struct Stage {
	Vector<T> weights[Chunk * TileRows / Vector<T>::N];
	Row<T> rows[TileRows];
	alignas(16) int offsets[Chunk];
};

// multiply adds a tile's product with the values, whose row 0 is at x, to z.
template <class T, int Rows>
INLINE void multiply(Vector<T> (&z)[TileRows], const Pass &a, Tile tile, T *x, Stage<T> &s) {
	constexpr int N = Vector<T>::N;
	const Vector<T> *weights = (const Vector<T> *)((const T *)a.weights + 4LL * tile.weights);
#pragma unroll 1
	for (int first = 0; first < tile.cols; first += Chunk) {
		const int cols = min(Chunk, tile.cols - first);
		__syncwarp();
		SHARE(c, cols) s.offsets[c] = a.index[tile.index + TileRows + first + c] * Group;
		SHARE(i, 32) {
#pragma unroll
			for (int k = 0; k < Rows / N; k++)
				if (32 * k + i < cols * Rows / N) s.weights[32 * k + i] = weights[first * Rows / N + 32 * k + i];
		}
		__syncwarp();
#pragma unroll 1
		for (int c = 0; c < cols; c += Stride) {
			Vector<T> in[Stride];
#pragma unroll
			for (int k = 0; k < Stride; k++) in[k] = vector(x + s.offsets[c + k]);
#pragma unroll
			for (int k = 0; k < Stride; k++) {
#pragma unroll
				for (int r = 0; r < Rows; r += N) {
					const Vector<T> w = s.weights[(c + k) * (Rows / N) + r / N];
					LANES(j) LANES(i) z[r + j].v[i] += w.v[j] * in[k].v[i];
				}
			}
		}
	}
}

INLINE int tileNumber() { return blockIdx.x * Warps + threadIdx.y; }

// sweep computes the warp's tile, and calls finish(row, product, cell in the values) on each neuron.
template <class T, class Finish> INLINE void sweep(const Pass &a, int lane, Finish finish) {
	__shared__ Stage<T> stages[Warps];
	Stage<T> &s = stages[threadIdx.y];
	if (tileNumber() >= a.count) return;
	const Tile tile = a.tiles[tileNumber()];
	SHARE(r, tile.rows) {
		const int j = a.index[tile.index + r];
		const Neuron<T> n = ((const Neuron<T> *)a.neurons)[j];
		s.rows[r] = {n, n.hi / (n.hi - n.lo), j, j - a.start < a.free ? a.slot + j - a.start : -1};
	}
	__syncwarp();
	T *x = Array<T>{(T *)a.values.cells, a.values.rows}.at(0, lane);
	Vector<T> z[TileRows] = {};
	switch ((tile.rows + 3) / 4) {
	case 1: multiply<T, 4>(z, a, tile, x, s); break;
	case 2: multiply<T, 8>(z, a, tile, x, s); break;
	case 3: multiply<T, 12>(z, a, tile, x, s); break;
	default: multiply<T, 16>(z, a, tile, x, s);
	}
#pragma unroll
	for (int r = 0; r < TileRows; r++)
		if (r < tile.rows) finish(Row<T>(s.rows[r]), z[r], vector(x + s.rows[r].neuron * Group));
}

template <class T> INLINE int firstLane() { return (blockIdx.y * 32 + threadIdx.x) * Vector<T>::N; }

// A State is a thread's lanes of a batch's state.
struct State {
	float *cells;
	int slots;
	INLINE State(const Pass &a, int lane) : cells(a.state.at(0, lane)), slots(a.slots) {}
	INLINE float *at(Part part, int slot) const { return cells + (long long)(part * slots + slot) * Group; }
	INLINE Floats &operator()(Part part, int slot) const { return vector(at(part, slot)); }
	template <class T> INLINE Vector<T> read(Part part, int slot) const {
		struct alignas(4 * Vector<T>::N) Narrow { float v[Vector<T>::N]; };
		const Narrow narrow = *(const Narrow *)at(part, slot);
		Vector<T> wide;
		LANES(i) wide.v[i] = narrow.v[i];
		return wide;
	}
};

// A Relu is a free neuron in one lane. Its phase is negative if split off, and positive if split on.
template <class T> struct Relu {
	T lo, hi, param;
	INLINE Relu(const Row<T> &row, T phase, T p) : lo(phase > 0 ? 0 : row.lo), hi(phase < 0 ? 0 : row.hi), param(p > 0 ? p : 0) {
		if (lo < 0 && hi > 0 && param > 1) param = 1;
	}
};

// backward finds the coefficients of a layer's neurons, and adds their part of the bound to the sums.
// In float64 this is a proof. An input is left at the corner that minimises the bound.
template <class T> INLINE void backward(const Pass &a) {
	const int lane = firstLane<T>();
	const State state(a, lane);
	const bool keep = sizeof(T) == 4 && a.keep;
	Vector<T> sum = {};
	sweep<T>(a, lane, [&](const Row<T> &row, Vector<T> c, Vector<T> &out) {
		if (row.slot >= 0) {
			const Vector<T> params = state.read<T>(Params, row.slot), phases = state.read<T>(Phases, row.slot);
			if (keep) vector((T *)state.at(Saved, row.slot)) = c;
			LANES(i) {
				const Relu<T> n(row, phases.v[i], params.v[i]);
				const T was = c.v[i], shift = a.scale * n.param;
				const T lambda = n.hi <= 0 ? shift : n.lo >= 0 ? was - shift : was * (was < 0 ? row.chord : n.param);
				// fmin drops a NaN, so the last term keeps one.
				const T atLo = -lambda * n.lo, atHi = (was - lambda) * n.hi;
				sum.v[i] += fmin(T(0), fmin(atLo, atHi)) + 0 * (atLo + atHi);
				c.v[i] = lambda;
			}
		}
		LANES(i) sum.v[i] += c.v[i] * row.bias - fabs(c.v[i]) * row.slack;
		if (a.start > 0) {
			out = c;
		} else if (keep) {
			LANES(i) c.v[i] = c.v[i] < 0 ? row.bias + row.slack : row.bias - row.slack;
			out = c;
		}
	});
	if (tileNumber() < a.count) LANES(i) atomicAdd((T *)a.sums + lane + i, sum.v[i]);
}

PASS(backward32, 4) { backward<float>(a); }
PASS(backward64, 3) { backward<double>(a); }

using T = float; // from here on

// blend stores now in the lanes that have improved. Marks past the last lane may be anything.
INLINE void blend(Floats &best, Floats now, Floats improved) {
	if (fminf(fminf(improved.v[0], improved.v[1]), fminf(improved.v[2], improved.v[3])) <= 0) {
		const Floats was = best;
		LANES(i) now.v[i] = improved.v[i] > 0 ? now.v[i] : was.v[i];
	}
	best = now;
}

// climb sends the corner through the lines of the last backward pass, and takes a step of Adam on each
// parameter. Before that it keeps the parameters of the lanes that first marks as improved.
PASS(climb, 4) {
	const int lane = firstLane<T>();
	const State state(a, lane);
	sweep<T>(a, lane, [&](const Row<T> &row, Floats z, Floats &out) {
		LANES(i) z.v[i] += row.bias;
		if (row.slot >= 0) {
			const Floats phases = state(Phases, row.slot), saved = state(Saved, row.slot), improved = *(const Floats *)(a.first + lane);
			Floats params = state(Params, row.slot), m = state(Moment1, row.slot), v = state(Moment2, row.slot), means = state(Means, row.slot), used;
			LANES(i) {
				const Relu<T> n(row, phases.v[i], params.v[i]);
				const float x = z.v[i], c = saved.v[i];
				const float g = n.hi <= 0 ? x : n.lo >= 0 ? -x : c < 0 ? 0 : c * x;
				z.v[i] = n.hi <= 0 ? 0 : n.lo >= 0 ? x : c < 0 ? row.chord * (x - n.lo) : n.param * x;
				means.v[i] += a.rate1 * (x - means.v[i]);
				m.v[i] += a.rate1 * (g - m.v[i]);
				v.v[i] += a.rate2 * (g * g - v.v[i]);
				used.v[i] = n.param;
				params.v[i] = n.param + a.step * m.v[i] * rsqrtf(v.v[i] + 1e-30f);
			}
			state(Params, row.slot) = params, state(Moment1, row.slot) = m, state(Moment2, row.slot) = v, state(Means, row.slot) = means;
			blend(state(Best, row.slot), used, improved);
			blend(state(Coefficients, row.slot), saved, improved);
		}
		out = z;
	});
}

// evaluate runs a layer on a point.
PASS(evaluate, 4) {
	sweep<T>(a, firstLane<T>(), [&](const Row<T> &row, Floats z, Floats &out) {
		LANES(i) z.v[i] = row.slot >= 0 ? fmaxf(z.v[i] + row.bias, 0) : z.v[i] + row.bias;
		out = z;
	});
}

// descend finds a layer's gradient, in the values, at the evaluation that is in the state. An input
// moves against it, and its row of the values holds its momentum. first has the steps and second the leaks.
PASS(descend, 4) {
	const int lane = firstLane<T>();
	sweep<T>(a, lane, [&](const Row<T> &row, Floats g, Floats &out) {
		Floats &point = vector(a.state.at(row.neuron, lane));
		if (a.start == 0) {
			const Floats momentum = out, step = *(const Floats *)(a.first + lane);
			Floats x = point;
			LANES(i) {
				g.v[i] = momentum.v[i] + a.rate1 * (g.v[i] - momentum.v[i]);
				x.v[i] += (g.v[i] < 0 ? 1 : g.v[i] > 0 ? -1 : 0) * step.v[i] * (row.hi - row.lo);
				x.v[i] = fminf(fmaxf(x.v[i], row.lo), row.hi);
			}
			point = x;
		} else if (row.slot >= 0) {
			const Floats h = point, leak = *(const Floats *)(a.second + lane);
			LANES(i) g.v[i] *= h.v[i] > 0 ? 1 : leak.v[i];
		}
		out = g;
	});
}

// The next kernels have a thread for each lane, in blocks of one group, and for each Run of rows.

INLINE int thread() { return blockIdx.y * Group + threadIdx.x; }
#define RUN(i, n) for (int i = blockIdx.x * Run; i < min(int(blockIdx.x + 1) * Run, n); i++)

// A Slot is a free neuron, with the slot of its cut or 0.
struct alignas(16) Slot {
	float lo, hi, cutScale;
	int cut;
};

struct Slots {
	const Slot *slots;
	Array<float> state;
	const float *improved;    // by lane
	unsigned long long *keys; // [rank][lane]
	int count, rank, lanes;
	INLINE float &operator()(Part part, int slot) const { return *state.at(part * count + slot, thread()); }
};

// keep does for the last backward pass what climb does for the others.
KERNEL(keep, Slots) {
	if (a.improved[thread()] == 0) return;
	RUN(s, a.count) {
		const Row<T> row = {{0, 0, a.slots[s].lo, a.slots[s].hi}};
		const float saved = a(Saved, s);
		a(Best, s) = Relu<T>(row, a(Phases, s), a(Params, s)).param;
		a(Coefficients, s) = saved;
	}
}

// score replaces what is saved by the gain of a split, or by −1 where there can be none.
KERNEL(score, Slots) {
	RUN(s, a.count) {
		const Slot n = a.slots[s];
		const float z = a(Means, s), phase = a(Phases, s);
		float c = a(Coefficients, s);
		if (n.cut > 0) a(Coefficients, s) = c -= n.cutScale * a(Best, n.cut);
		const float gain = c < 0 && z > n.lo && z < n.hi ? -c * sqrtf((z - n.lo) * (n.hi - z) * n.hi * -n.lo) / (n.hi - n.lo) : 0;
		a(Saved, s) = phase != 0 || n.lo == 0 || n.hi == 0 ? -1 : gain > 0 ? gain : 0;
	}
}

// pick raises each lane's key of a rank to the highest below that of the rank before. A key is a
// gain's bits followed by the complement of its slot.
KERNEL(pick, Slots) {
	unsigned long long *key = a.keys + a.rank * a.lanes + thread(), best = 0;
	const unsigned long long limit = a.rank > 0 ? key[-a.lanes] : ~0ULL;
	RUN(s, a.count) {
		const float gain = a(Saved, s);
		const unsigned long long next = (unsigned long long)__float_as_uint(gain) << 32 | ~(unsigned)s;
		if (gain >= 0 && next < limit && next > best) best = next;
	}
	if (best > 0) atomicMax(key, best);
}

// A Column is a lane, and a list of its numbers in some rows.
struct alignas(16) Column {
	float *list;
	int lane;
};

struct Rows {
	Array<float> array;
	const Column *columns;
	int first, rows, count;
};

// clear zeroes every lane.
KERNEL(clear, Rows) { RUN(r, a.rows) *a.array.at(a.first + r, thread()) = 0; }

template <bool Out> INLINE void turn(const Rows &a) {
	if (thread() >= a.count) return;
	const Column column = a.columns[thread()];
	float *cells = a.array.at(a.first, column.lane), *list = column.list;
	RUN(r, a.rows) {
		if (Out) list[r] = cells[r * Group];
		else cells[r * Group] = list[r];
	}
}

KERNEL(gather, Rows) { turn<true>(a); }
KERNEL(spread, Rows) { turn<false>(a); }

// The rest have a thread for each item of a list.

INLINE int item() { return blockIdx.x * Group + threadIdx.x; }

struct alignas(16) Entry {
	int row, lane;
	double value;
};

struct Entries {
	Array<void> array;
	Entry *entries;
	int count;
	int read, write; // the array
};

template <class U> INLINE void exchange(const Entries &a) {
	if (item() >= a.count) return;
	const Entry e = a.entries[item()];
	U *cell = Array<U>{(U *)a.array.cells, a.array.rows}.at(e.row, e.lane);
	if (a.read) a.entries[item()] = {e.row, e.lane, *cell};
	if (a.write) *cell = e.value;
}

KERNEL(exchange32, Entries) { exchange<float>(a); }
KERNEL(exchange64, Entries) { exchange<double>(a); }

// A Split is a bound.Split.
struct Split {
	int lane, slot;
	bool on;
};

struct Splits {
	Array<float> state;
	const Split *splits;
	int count, slots;
	float size; // 1 to make them, and 0 to undo that
};

KERNEL(split, Splits) {
	if (item() >= a.count) return;
	const Split s = a.splits[item()];
	*a.state.at(Phases * a.slots + s.slot, s.lane) = s.on ? a.size : -a.size;
}
