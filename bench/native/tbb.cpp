#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/mutex.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/parallel_sort.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include "joining.hpp"

// OneGroup puts every task in one task_group, so that no parent waits.
class OneGroup : public bench::SpawnEach<OneGroup> {
 public:
  using Mutex = tbb::mutex;

  // The calling thread is one of the workers, unless it has to stay outside and feed them.
  OneGroup(int workers, bool fed)
      : limit(tbb::global_control::max_allowed_parallelism, workers + fed), arena(workers, fed ? 0 : 1) {}

  void run(const auto& f) {
    arena.execute([&] { group.run_and_wait(f); });
  }
  void feed(const auto& f) {
    f();
    arena.execute([&] { group.wait(); });
  }
  void spawn(const auto& f) { group.run(f); }
  void submit(auto f) { arena.enqueue(group.defer(std::move(f))); }

  void fork(const auto& a, const auto& b) { tbb::parallel_invoke(a, b); }
  void gather(int count, const auto& f) {
    tbb::task_group own;
    for (int i = 0; i < count; i++) own.run([&f, i] { f(i); });
    own.wait();
  }
  void loop(int64_t count, bool, const auto& item) {
    arena.execute([&] { tbb::parallel_for(int64_t{0}, count, item); });
  }
  void sort(std::vector<int64_t>& numbers) {
    arena.execute([&] { tbb::parallel_sort(numbers); });
  }

 private:
  tbb::global_control limit;
  tbb::task_arena arena;
  alignas(128) tbb::task_group group;
};

// Nested gives each parent a task_group to wait for, which spares the threads a shared count.
struct Nested : OneGroup {
  using OneGroup::OneGroup;

  void children(int count, const auto& f) { gather(count, f); }
};

template <class Runtime>
void serve(const bench::Arguments& arguments) {
  Runtime runtime(arguments.workers, arguments.timed.is("outside"));
  bench::serve_any(runtime, arguments);
}

int main(int argc, char** argv) {
  const bench::Arguments arguments(argc, argv);
  arguments.contender == "tbb-nested" ? serve<Nested>(arguments) : serve<OneGroup>(arguments);
}
