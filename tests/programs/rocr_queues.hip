// `rocr_queues FILE CASE` dispatches the kernel in FILE through ROCr alone, in one of the ways that
// it allows, and prints how many dispatches ran.
#include "rocr.h"
#include <cstdio>
#include <cstring>
#include <hsa/amd_hsa_queue.h>
#include <map>
#include <sim_gpu.h>
#include <string>

namespace {

constexpr int ring_size = 64, count = 3 * ring_size;
hsa_agent_t gpu;
uint64_t kernel;
Arguments arguments;
hsa_signal_t done;
int ran;

hsa_queue_t *new_queue(hsa_queue_type32_t type = HSA_QUEUE_TYPE_SINGLE) {
  hsa_queue_t *queue;
  check(hsa_queue_create(gpu, ring_size, type, nullptr, nullptr, 0, 0, &queue));
  return queue;
}

void ring_and_wait(hsa_queue_t *queue, uint64_t index) {
  hsa_signal_store_screlease(queue->doorbell_signal, static_cast<hsa_signal_value_t>(index));
  wait_for(done);
  hsa_signal_store_screlease(done, 1);
}

// `submit` reserves and writes the packet with this index.
template <typename Submit> void past_a_full_ring(Submit submit) {
  hsa_queue_t *queue = new_queue();
  for (uint64_t index = 0; index < count; index++) {
    submit(queue, index);
    ring_and_wait(queue, index);
  }
  if (hsa_queue_load_write_index_relaxed(queue) != count) exit(98);
  check(hsa_queue_destroy(queue));
}

// Everyone gets the same cooperative queue, and it goes when its last user does.
void cooperative() {
  for (int round = 0; round < 2; round++) {
    hsa_queue_t *first = new_queue(HSA_QUEUE_TYPE_COOPERATIVE);
    hsa_queue_t *second = new_queue(HSA_QUEUE_TYPE_COOPERATIVE);
    for (hsa_queue_t *queue : {first, second}) {
      const uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
      write_packet(queue, index, kernel, &arguments, done);
      ring_and_wait(queue, index);
      check(hsa_queue_destroy(queue));
    }
  }
}

void storing() {
  past_a_full_ring([](hsa_queue_t *queue, uint64_t index) {
    write_packet(queue, index, kernel, &arguments, done);
    hsa_queue_store_write_index_screlease(queue, index + 1);
  });
}

// It counts its own slots, so no packet may be added to time these two apart.
void storing_and_sharing_a_signal() {
  hsa_queue_t *queue = new_queue();
  for (uint64_t index = 0; index < 4; index += 2) {
    hsa_signal_store_screlease(done, 2);
    write_packet(queue, index, kernel, &arguments, done);
    write_packet(queue, index + 1, kernel, &arguments, done);
    hsa_queue_store_write_index_screlease(queue, index + 2);
    ring_and_wait(queue, index + 1);
  }
  check(hsa_queue_destroy(queue));
}

void swapping() {
  past_a_full_ring([](hsa_queue_t *queue, uint64_t index) {
    if (hsa_queue_cas_write_index_relaxed(queue, index + 7, index + 8) != index ||
        hsa_queue_cas_write_index_screlease(queue, index, index + 1) != index)
      exit(98);
    write_packet(queue, index, kernel, &arguments, done);
  });
}

// Half way, it moves the write index in the queue's memory, as a kernel would.
void bypassing() {
  past_a_full_ring([](hsa_queue_t *queue, uint64_t index) {
    auto *in_memory = &reinterpret_cast<amd_queue_t *>(queue)->write_dispatch_id;
    const uint64_t given = index == count / 2 ? __atomic_fetch_add(in_memory, 1, __ATOMIC_SEQ_CST)
                                              : hsa_queue_add_write_index_relaxed(queue, 1);
    if (given != index) exit(98);
    write_packet(queue, index, kernel, &arguments, done);
  });
}

// The simulator needs no doorbell, so this stands for a program that writes to its address.
void never_ringing() {
  hsa_queue_t *queue = new_queue();
  write_packet(queue, hsa_queue_add_write_index_relaxed(queue, 1), kernel, &arguments, done);
  wait_for(done);
  check(hsa_queue_destroy(queue));
}

// A packet in one of AMD's own formats, laid out as the extended dispatch of gfx1250: 5 by 6 by 7
// clusters of 2 by 3 by 1 workgroups of 8 by 4 by 2 work-items.
void in_vendor_format(uint8_t format) {
  struct {
    uint16_t header;
    uint8_t format, dimensions;
    uint16_t workgroup[4];
    uint32_t clusters_x;
    uint16_t clusters_y, clusters_z;
    uint8_t cluster[4];
    uint32_t private_bytes, group_bytes;
    uint64_t kernel;
    Arguments *arguments;
    hsa_signal_t waits_for, done;
  } packet{HSA_PACKET_TYPE_INVALID,
           format,
           3,
           {8, 4, 2},
           5,
           6,
           7,
           {2, 3, 1},
           0,
           512,
           kernel,
           &arguments,
           {},
           {}};
  static_assert(sizeof packet == 64);
  hsa_queue_t *queue = new_queue();
  const uint64_t first = hsa_queue_add_write_index_relaxed(queue, 2);
  memcpy(slot_of(queue, first), &packet, sizeof packet);
  __atomic_store_n(&slot_of(queue, first)->header, HSA_PACKET_TYPE_VENDOR_SPECIFIC,
                   __ATOMIC_RELEASE);
  write_packet(queue, first + 1, kernel, &arguments, done);
  ring_and_wait(queue, first + 1);
  check(hsa_queue_destroy(queue));
}

} // namespace

extern "C" void twin_quicker(const void *, SimDispatch *dispatch) {
  dispatch->duration_ns = 1000 + 100 * ran++;
}

int main(int, char **argv) {
  const std::map<std::string, void (*)()> cases{{"cooperative", cooperative},
                                                {"store", storing},
                                                {"shared", storing_and_sharing_a_signal},
                                                {"swap", swapping},
                                                {"bypass", bypassing},
                                                {"unrung", never_ringing},
                                                {"extended", [] { in_vendor_format(3); }},
                                                {"unknown", [] { in_vendor_format(200); }}};
  check(hsa_init());
  check(hsa_iterate_agents(take_gpu, &gpu));
  kernel = load_kernel(gpu, argv[1], "quicker.kd");
  check(hsa_signal_create(1, 0, nullptr, &done));
  cases.at(argv[2])();
  check(hsa_signal_destroy(done));
  check(hsa_shut_down());
  printf("%d\n", ran);
}
