#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/mutex.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include "harness.hpp"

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

 private:
  tbb::global_control limit;
  tbb::task_arena arena;
  alignas(128) tbb::task_group group;
};

// Nested gives each parent a task_group to wait for, which spares the threads a shared count.
struct Nested : OneGroup {
  using OneGroup::OneGroup;

  void children(int count, const auto& f) {
    tbb::task_group own;
    for (int i = 0; i < count; i++) own.run([&f, i] { f(i); });
    own.wait();
  }
};

template <class Runtime>
void serve(const bench::Arguments& arguments) {
  Runtime runtime(arguments.workers, arguments.timed.is("outside"));
  bench::serve(runtime, arguments);
}

int main(int argc, char** argv) {
  const bench::Arguments arguments(argc, argv);
  arguments.contender == "tbb-nested" ? serve<Nested>(arguments) : serve<OneGroup>(arguments);
}
