#include <taskflow/taskflow.hpp>
// The algorithms need the executor declared first.
#include <taskflow/algorithm/for_each.hpp>
#include <taskflow/algorithm/sort.hpp>

#include "joining.hpp"

// Detached gives every task to the executor, so that no parent waits.
class Detached : public bench::SpawnEach<Detached> {
 public:
  using Mutex = std::mutex;

  explicit Detached(int workers) : executor(workers) {}

  void run(const auto& f) {
    feed([&] { spawn(f); });
  }
  void feed(const auto& f) {
    f();
    executor.wait_for_all();
  }
  void spawn(auto f) { executor.silent_async(std::move(f)); }
  void submit(const auto& f) { spawn(f); }

  void fork(const auto& a, const auto& b) {
    tf::TaskGroup own = executor.task_group();
    own.silent_async([&a] { a(); });
    b();
    own.corun();
  }
  void gather(int count, const auto& f) {
    tf::TaskGroup own = executor.task_group();
    for (int i = 0; i < count; i++) own.silent_async([&f, i] { f(i); });
    own.corun();
  }
  void loop(int64_t count, bool, const auto& item) {
    tf::Taskflow flow;
    flow.for_each_index(int64_t{0}, count, int64_t{1}, item);
    executor.run(flow).wait();
  }
  void sort(std::vector<int64_t>& numbers) {
    tf::Taskflow flow;
    flow.sort(numbers.begin(), numbers.end());
    executor.run(flow).wait();
  }

 private:
  tf::Executor executor;
};

// Nested gives each parent a task group to wait for, as Taskflow's manual does for recursion.
struct Nested : Detached {
  using Detached::Detached;

  void children(int count, const auto& f) { gather(count, f); }
};

int main(int argc, char** argv) {
  const bench::Arguments arguments(argc, argv);
  if (arguments.contender == "taskflow-nested") {
    Nested runtime(arguments.workers);
    bench::serve(runtime, arguments);
  } else {
    Detached runtime(arguments.workers);
    bench::serve_any(runtime, arguments);
  }
}
