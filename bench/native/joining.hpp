// The workloads in which a caller waits for what it has started. They mirror ../internal/work.
//
// Beside what harness.hpp asks for, the Runtime has:
//
//   fork(a, b)         from a task: runs both and waits
//   gather(n, f)       from a task: runs f(0) ... f(n-1) as tasks and waits
//   loop(n, even, f)   from outside: a parallel loop; even says that its items cost the same
//   sort(numbers)      from outside: a parallel sort
#pragma once

#include <numeric>
#include <vector>

#include "harness.hpp"

namespace bench {

inline uint64_t scramble(uint64_t i) { return mix(i + 1, 3); }

template <class Runtime>
struct Recursion {
  Runtime& runtime;
  const Job& job;
  uint64_t result = 0;

  Recursion(Runtime& runtime, const Job& job) : runtime(runtime), job(job) {}

  void run() {
    const uint64_t leaves = std::llround(std::pow(10, job.integer("depth")));
    runtime.run([&] { result = job.is("fib") ? fib(job.integer("size")) : skynet(0, leaves); });
  }
  Tally answer() const { return {.checksum = result}; }

  uint64_t fib(int n) {
    if (n < 2) return n;
    uint64_t a, b;
    runtime.fork([&] { a = fib(n - 1); }, [&] { b = fib(n - 2); });
    return a + b;
  }

  uint64_t skynet(uint64_t first, uint64_t leaves) {
    if (leaves == 1) return first;
    std::array<uint64_t, 10> sums;
    const uint64_t each = leaves / sums.size();
    runtime.gather(sums.size(), [&](int i) { sums[i] = skynet(first + i * each, each); });
    return std::reduce(sums.begin(), sums.end());
  }
};

template <class Runtime>
struct Loop {
  Runtime& runtime;
  const int64_t repeats;
  std::vector<uint32_t> out;
  uint64_t base, slope = 0;

  Loop(Runtime& runtime, const Job& job)
      : runtime(runtime), repeats(job.integer("tasks")), out(job.integer("size")), base(job.integer("free_steps") << 32) {
    std::iota(out.begin(), out.end(), 0);
    if (job.text("rising") == "true") {
      slope = 2 * base / out.size();
      base = 0;
    }
  }

  void run() {
    const auto item = [out = out.data(), base = base, slope = slope](int64_t i) {
      out[i] += uint32_t(mix(i + 1, (base + i * slope) >> 32) >> 32) | 1;
    };
    for (int64_t i = 0; i < repeats; i++) runtime.loop(out.size(), slope == 0, item);
  }

  Tally answer() const {
    Tally sum;
    for (uint64_t i = 0; i < out.size(); i++) sum.checksum += out[i] * (2 * i + 1);
    return sum;
  }
};

template <class Runtime>
struct Matmul {
  struct Span {
    size_t lo, hi;
    size_t size() const { return hi - lo; }
    Span lower() const { return {lo, lo + size() / 2}; }
    Span upper() const { return {lo + size() / 2, hi}; }
  };

  Runtime& runtime;
  const size_t side;
  std::vector<double> a, b, c;

  Matmul(Runtime& runtime, const Job& job) : runtime(runtime), side(job.integer("size")), c(side * side) {
    for (size_t i = 0; i < c.size(); i++) {
      a.push_back(scramble(i) >> 60);
      b.push_back(scramble(c.size() + i) >> 60);
    }
  }

  void run() {
    runtime.run([this] { multiply({0, side}, {0, side}, {0, side}); });
  }

  Tally answer() const {
    Tally sum;
    for (size_t i = 0; i < c.size(); i++) sum.checksum += scramble(i / side) * uint64_t(c[i]) * scramble(side + i % side);
    return sum;
  }

  void multiply(Span rows, Span columns, Span inner) {
    const size_t longest = std::max({rows.size(), columns.size(), inner.size()});
    if (longest <= 64) {
      for (size_t i = rows.lo; i < rows.hi; i++)
        for (size_t k = inner.lo; k < inner.hi; k++)
          add_scaled(&c[i * side + columns.lo], a[i * side + k], &b[k * side + columns.lo], columns.size());
    } else if (longest == rows.size()) {
      runtime.fork([&] { multiply(rows.lower(), columns, inner); }, [&] { multiply(rows.upper(), columns, inner); });
    } else if (longest == columns.size()) {
      runtime.fork([&] { multiply(rows, columns.lower(), inner); }, [&] { multiply(rows, columns.upper(), inner); });
    } else {
      multiply(rows, columns, inner.lower());
      multiply(rows, columns, inner.upper());
    }
  }

  static void add_scaled(double* __restrict to, double factor, const double* __restrict from, size_t count) {
    for (size_t j = 0; j < count; j++) to[j] += factor * from[j];
  }
};

template <class Runtime>
struct Sort {
  Runtime& runtime;
  std::vector<int64_t> numbers;

  Sort(Runtime& runtime, const Job& job) : runtime(runtime), numbers(job.integer("size")) {
    for (size_t i = 0; i < numbers.size(); i++) numbers[i] = scramble(i);
  }

  void run() { runtime.sort(numbers); }

  Tally answer() const {
    Tally sum;
    for (size_t i = 0; i < numbers.size(); i++) {
      sum.tasks += i == 0 || numbers[i - 1] <= numbers[i];
      sum.checksum += mix(numbers[i], 2);
    }
    return sum;
  }
};

template <class Runtime>
struct RoundTrip {
  Runtime& runtime;
  const int64_t trips;
  const std::chrono::nanoseconds gap;
  Tally found;

  RoundTrip(Runtime& runtime, const Job& job) : runtime(runtime), trips(job.integer("tasks")), gap(job.integer("gap_ns")) {}

  void run() {
    const auto trip = [this] { runtime.run([this] { found.tasks++; }); };
    if (gap.count() == 0) {
      for (int64_t i = 0; i < trips; i++) trip();
      return;
    }
    std::vector<int64_t> times(trips);
    for (int64_t& time : times) {
      std::this_thread::sleep_for(gap);
      const int64_t start = Clocks::read(CLOCK_MONOTONIC);
      trip();
      time = Clocks::read(CLOCK_MONOTONIC) - start;
    }
    std::ranges::sort(times);
    found.trip_ns = times[trips / 2];
  }
  Tally answer() const { return found; }
};

// serve_any serves the workloads of this file and those of harness.hpp.
template <class Runtime>
void serve_any(Runtime& runtime, const Arguments& arguments) {
  const Job& job = arguments.timed;
  if (job.is("fib") || job.is("skynet")) serve<Recursion>(runtime, arguments);
  else if (job.is("loop") || job.is("small-loop")) serve<Loop>(runtime, arguments);
  else if (job.is("matmul")) serve<Matmul>(runtime, arguments);
  else if (job.is("sort")) serve<Sort>(runtime, arguments);
  else if (job.is("roundtrip")) serve<RoundTrip>(runtime, arguments);
  else serve(runtime, arguments);
}

}  // namespace bench
