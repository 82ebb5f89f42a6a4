// The measuring loop that the C++ peers share, and the workloads in which no task needs a result.
//
// A peer supplies a Runtime type and calls bench::serve:
//
//   Mutex            the lock that its users would pick
//   run(f)           runs f as a task; returns when all that it spawned has ended
//   feed(f)          as run, but f stays outside the runtime and calls submit
//   spawn(f)         from a task: adds a task and does not wait for it
//   submit(f)        the same, from outside
//   children(n, f)   from a task: spawns f(0) ... f(n-1)
//
// The command line and the output are those of ../child.go.
#pragma once

#define OPENSSL_SUPPRESS_DEPRECATED  // the EVP calls cost more than one block of SHA-1
#include <openssl/sha.h>
#include <time.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <deque>
#include <fstream>
#include <iostream>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>

namespace bench {

// Job mirrors work.Job. The JSON is flat and machine-written, so a search finds each field.
struct Job {
  std::string json;

  std::string text(const std::string& key) const {
    const std::string label = '"' + key + "\":";
    const auto found = json.find(label);
    if (found == std::string::npos) return "0";
    const auto begin = found + label.size();
    return json.substr(begin, json.find_first_of(",}", begin) - begin);
  }
  int64_t integer(const std::string& key) const { return std::stoll(text(key)); }
  bool is(const std::string& kind) const { return text("kind") == '"' + kind + '"'; }
};

// Each thread counts in a cache line of its own.
struct alignas(128) Tally {
  uint64_t tasks = 0, leaves = 0, depth = 0, checksum = 0;
  int64_t trip_ns = 0;  // as in work.Readings
};

inline std::mutex tallies_mutex;
inline std::deque<Tally> tallies;

[[gnu::noinline]] inline Tally* new_tally() {
  std::lock_guard guard(tallies_mutex);
  return &tallies.emplace_back();
}

inline Tally& local_tally() {
  static thread_local Tally* mine = nullptr;
  if (mine == nullptr) mine = new_tally();
  return *mine;
}

inline Tally drain_tallies() {
  std::lock_guard guard(tallies_mutex);
  Tally sum;
  for (Tally& tally : tallies) {
    sum.tasks += tally.tasks;
    sum.leaves += tally.leaves;
    sum.depth = std::max(sum.depth, tally.depth);
    tally = {};
  }
  return sum;
}

inline uint64_t mix(uint64_t x, int64_t steps) {
  for (int64_t i = 0; i < steps; i++) x = (x ^ (x >> 29)) * 0x9E3779B97F4A7C15;
  return x;
}

// The barriers keep the optimiser from moving the arithmetic across a lock or an unlock.
inline uint64_t spin(uint64_t x, int64_t steps) {
  asm volatile("" : "+r"(x) : : "memory");
  x = mix(x, steps);
  asm volatile("" : "+r"(x) : : "memory");
  return x;
}

struct Node {
  std::array<unsigned char, SHA_DIGEST_LENGTH> state{};
  int depth = 0;

  // hash is the SHA-1 of the first bytes of the state and a big-endian suffix.
  Node hash(size_t bytes, uint32_t suffix, int new_depth) const {
    unsigned char message[SHA_DIGEST_LENGTH + 4];
    std::copy_n(state.begin(), bytes, message);
    for (int i = 0; i < 4; i++) message[bytes + i] = suffix >> (24 - 8 * i);
    Node node{{}, new_depth};
    SHA_CTX context;
    SHA1_Init(&context);
    SHA1_Update(&context, message, bytes + 4);
    SHA1_Final(node.state.data(), &context);
    return node;
  }
  Node child(int i) const { return hash(state.size(), i, depth + 1); }
  double uniform() const {
    return ((state[16] & 0x7f) << 24 | state[17] << 16 | state[18] << 8 | state[19]) / 2147483648.0;
  }
};

// Board mirrors work.Board.
struct Board {
  uint32_t open, left = 0, right = 0;

  uint32_t free() const { return open & ~(left | right); }
  Board place(int nth) const {
    uint32_t rest = free();
    while (nth-- > 0) rest &= rest - 1;
    const uint32_t queen = rest & -rest;
    return {open & ~queen, (left | queen) << 1, (right | queen) >> 1};
  }
};

template <class Runtime>
class Workloads {
 public:
  Workloads(Runtime& runtime, const Job& job) : runtime(runtime), job(job) {}

  void run() {
    if (job.is("tree")) runtime.run([this] { tree(depth); });
    else if (job.is("flat")) runtime.run([this] { flat(); });
    else if (job.is("outside")) runtime.feed([this] { outside(); });
    else if (job.is("chain")) runtime.run([this] { chain(tasks); });
    else if (job.is("locks")) runtime.run([this] { locks(depth); });
    else if (job.is("uts")) runtime.run([this] { uts(Node{}.hash(16, job.integer("seed"), 0)); });
    else if (job.is("grain")) runtime.run([this] { grain(depth); });
    else if (job.is("nqueens")) runtime.run([this] { queens({(1u << job.integer("size")) - 1}); });
    else throw std::invalid_argument("unknown kind of job: " + job.json);
  }

  Tally answer() const {
    Tally sum = drain_tallies();
    sum.checksum = checksum + solutions;
    return sum;
  }

 private:
  void tree(int below) {
    local_tally().tasks++;
    if (below > 0) runtime.children(fanout, [this, below](int) { tree(below - 1); });
  }

  void flat() {
    for (int64_t i = 0; i < tasks; i++) runtime.spawn([] { local_tally().tasks++; });
  }

  void outside() {
    const std::chrono::nanoseconds gap(job.integer("gap_ns"));
    for (int64_t i = 0; i < tasks; i++) {
      runtime.submit([] { local_tally().tasks++; });
      if (gap.count() > 0) std::this_thread::sleep_for(gap);
    }
  }

  void chain(int64_t left) {
    local_tally().tasks++;
    if (left > 1) runtime.spawn([this, left] { chain(left - 1); });
  }

  void locks(int below) {
    local_tally().tasks++;
    if (below > 0) runtime.children(fanout, [this, below](int) { locks(below - 1); });
    const uint64_t x = spin(below + 1, free_steps);
    std::lock_guard guard(mutex);
    checksum += spin(x, held_steps);
  }

  void grain(int below) {
    local_tally().tasks++;
    if (below > 0) runtime.children(fanout, [this, below](int) { grain(below - 1); });
    spin(below + 1, free_steps);
  }

  void queens(Board board) {
    if (board.open == 0) solutions.fetch_add(1, std::memory_order_relaxed);
    const int count = std::popcount(board.free());
    if (count > 0) runtime.children(count, [this, board](int i) { queens(board.place(i)); });
  }

  void uts(const Node& node) {
    const int count = child_count(node);
    Tally& tally = local_tally();
    tally.tasks++;
    tally.leaves += count == 0;
    tally.depth = std::max<uint64_t>(tally.depth, node.depth);
    if (count > 0) runtime.children(count, [this, node](int i) { uts(node.child(i)); });
  }

  int child_count(const Node& node) const {
    if (node.depth >= depth) return 0;
    if (root_fanout == 0) return std::min(100, int(std::log(1 - node.uniform()) / log_branching));
    if (node.depth == 0) return root_fanout;
    return node.uniform() < probability ? fanout : 0;
  }

  Runtime& runtime;
  const Job& job;
  const int depth = job.integer("depth"), fanout = job.integer("fanout");
  const int root_fanout = job.integer("root_fanout");
  const int64_t tasks = job.integer("tasks");
  const int64_t free_steps = job.integer("free_steps"), held_steps = job.integer("held_steps");
  const double probability = std::stod(job.text("probability")), log_branching = std::log(1 - probability);
  alignas(128) typename Runtime::Mutex mutex;
  uint64_t checksum = 0;
  std::atomic<uint64_t> solutions = 0;
};

// SpawnEach gives children to a runtime whose parents do not wait.
template <class Runtime>
struct SpawnEach {
  template <class F>
  void children(int count, const F& f) {
    for (int i = 0; i < count; i++) static_cast<Runtime*>(this)->spawn([f, i] { f(i); });
  }
};

struct Clocks {
  int64_t wall = read(CLOCK_MONOTONIC), cpu = read(CLOCK_PROCESS_CPUTIME_ID);

  static int64_t read(clockid_t clock) {
    timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * int64_t{1000000000} + now.tv_nsec;
  }
};

inline int64_t peak_bytes() {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);)
    if (line.rfind("VmHWM:", 0) == 0) return std::stoll(line.substr(6)) * 1024;
  return 0;
}

struct Arguments {
  std::string contender;
  int workers;
  Job warm_up, timed;

  Arguments(int argc, char** argv) {
    if (argc != 5) throw std::invalid_argument("usage: peer CONTENDER WORKERS WARM-UP-JOB TIMED-JOB");
    contender = argv[1];
    workers = std::stoi(argv[2]);
    warm_up = {argv[3]};
    timed = {argv[4]};
  }
};

// A Work makes its input when constructed and checks its output in answer; only its run is timed.
template <template <class> class Work = Workloads, class Runtime>
void serve(Runtime& runtime, const Arguments& arguments) {
  Work<Runtime> warm_up(runtime, arguments.warm_up);
  warm_up.run();
  warm_up.answer();
  Work<Runtime> work(runtime, arguments.timed);
  const Clocks start;
  work.run();
  const Clocks end;
  std::this_thread::sleep_for(std::chrono::nanoseconds(arguments.timed.integer("silence_ns")));
  const Clocks rested;
  const Tally answer = work.answer();
  std::cout << R"({"run":{"wall_ns":)" << end.wall - start.wall << R"(,"cpu_ns":)" << end.cpu - start.cpu
            << R"(},"silence":{"wall_ns":)" << rested.wall - end.wall << R"(,"cpu_ns":)" << rested.cpu - end.cpu
            << R"(},"peak_bytes":)" << peak_bytes() << R"(,"trip_ns":)" << answer.trip_ns
            << R"(,"answer":{"tasks":)" << answer.tasks
            << R"(,"leaves":)" << answer.leaves << R"(,"depth":)" << answer.depth
            << R"(,"checksum":)" << answer.checksum << "}}" << std::endl;
}

}  // namespace bench
