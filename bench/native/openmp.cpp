#include <omp.h>

#include "harness.hpp"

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
};

int main(int argc, char** argv) {
  const bench::Arguments arguments(argc, argv);
  omp_set_dynamic(0);
  omp_set_num_threads(arguments.workers);
  OpenMP runtime;
  bench::serve(runtime, arguments);
}
