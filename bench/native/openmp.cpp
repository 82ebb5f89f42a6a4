#include <omp.h>

#include <parallel/algorithm>

#include "joining.hpp"

struct OpenMP : bench::SpawnEach<OpenMP> {
  class Mutex {
   public:
    Mutex() { omp_init_lock(&handle); }
    ~Mutex() { omp_destroy_lock(&handle); }
    void lock() { omp_set_lock(&handle); }
    void unlock() { omp_unset_lock(&handle); }

   private:
    omp_lock_t handle;
  };

  // The barrier that ends the region waits for every task.
  void run(const auto& f) {
#pragma omp parallel
#pragma omp single
    f();
  }
  void spawn(auto f) {
#pragma omp task firstprivate(f)
    f();
  }
  void feed(const auto&) { throw std::logic_error("OpenMP takes no tasks from outside a parallel region"); }
  void submit(const auto&) {}

  void fork(const auto& a, const auto& b) {
#pragma omp task shared(a)
    a();
    b();
#pragma omp taskwait
  }
  void gather(int count, const auto& f) {
    for (int i = 0; i < count; i++) {
#pragma omp task shared(f)
      f(i);
    }
#pragma omp taskwait
  }
  void loop(int64_t count, bool even, const auto& item) {
    omp_set_schedule(even ? omp_sched_static : omp_sched_guided, 0);
#pragma omp parallel for schedule(runtime)
    for (int64_t i = 0; i < count; i++) item(i);
  }
  void sort(std::vector<int64_t>& numbers) { __gnu_parallel::sort(numbers.begin(), numbers.end()); }
};

int main(int argc, char** argv) {
  const bench::Arguments arguments(argc, argv);
  omp_set_dynamic(0);
  omp_set_num_threads(arguments.workers);
  OpenMP runtime;
  bench::serve_any(runtime, arguments);
}
