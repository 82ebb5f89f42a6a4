#include <atomic>
#include <hpx/future.hpp>
#include <hpx/hpx_start.hpp>
#include <hpx/mutex.hpp>
#include <semaphore>

#include "harness.hpp"

// Hpx posts tasks and counts the open ones, as hpx::post gives nothing to wait for.
class Hpx : public bench::SpawnEach<Hpx> {
 public:
  using Mutex = hpx::mutex;

  void run(const auto& f) {
    feed([&] { spawn(f); });
  }
  void feed(const auto& f) {
    open = 1;
    f();
    finish();
    done.acquire();
  }
  void spawn(auto f) {
    open.fetch_add(1, std::memory_order_relaxed);
    hpx::post([this, f] {
      f();
      finish();
    });
  }
  void submit(const auto& f) { spawn(f); }

 private:
  void finish() {
    if (open.fetch_sub(1, std::memory_order_acq_rel) == 1) done.release();
  }

  alignas(128) std::atomic<int64_t> open{0};
  std::binary_semaphore done{0};
};

int main(int argc, char** argv) {
  const bench::Arguments arguments(argc, argv);
  hpx::init_params params;
  // With guard pages, the tasks that queue at a mutex use up Linux's limit on memory mappings.
  params.cfg = {"hpx.os_threads=" + std::to_string(arguments.workers), "hpx.stacks.use_guard_pages=0"};
  if (!hpx::start(nullptr, 1, argv, params)) return 1;
  Hpx runtime;
  bench::serve(runtime, arguments);
  hpx::post([] { hpx::finalize(); });
  return hpx::stop();
}
