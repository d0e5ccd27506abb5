/* Does to the shim what hosts do, from several threads at once and in a seeded order: calls, jobs,
   interrupts, releases under way, services, Workers that end with everything open, and an exit in the middle
   of it all.

   threads MODE SEED ROUNDS LAUNCHER WORD…

   MODE is "workers", "exit", or "exit-unguarded", in which the main thread never uses the shim. The words
   come in threes, and describe a model that has one input, and an output that is twice that:

     environment NAME VALUE, init KEY VALUE, option KEY VALUE, path NAME FILE, bytes NAME FILE
     run DIMS OUTPUT, last. Without four DIMS the backend is echo.c. */
#define _GNU_SOURCE
#include <dirent.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <sanitizer/lsan_interface.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../../shim/remote/protocol.h"
#include "../../shim/tenon.h"

#define WORKERS 4
#define STEPS 60
#define MOST_VALUES 9000
#define MOST_FILE_BYTES (1 << 20)
#define PATIENCE_MS 120000

#define CHECK(condition) ((condition) ? (void)0 : give_up(#condition, __LINE__))

int echo_loaded(void);

static const char *launcher_path;
static char **words; /* they end with NULL */
static size_t dims[4];
static int output_index;
static bool is_echo;
static atomic_int runs_started;

typedef struct worker {
  unsigned seed;
  int32_t wake[2], news[2];
} worker;

enum { TABLE, INPUT, OUTPUT, BLOCK_COUNT };

typedef struct model {
  int32_t handle; /* of a session or a link; 0 once it is closed */
  bool is_remote, is_busy;
  int32_t blocks[BLOCK_COUNT];
  size_t length; /* of the last run */
  int value;     /* that it should give; if negative, it goes on until it is interrupted */
} model;

static _Noreturn void give_up(const char *condition, int line) {
  char reply[4096] = "";
  tenon_read_reply((uint8_t *)reply, sizeof reply - 1);
  dprintf(STDERR_FILENO, "threads.c:%d: not so: %s\nThe last reply: %s\n", line, condition, reply);
  _exit(1);
}

static unsigned pick(worker *self, unsigned count) { return (unsigned)rand_r(&self->seed) % count; }
static void *data_of(int32_t block) { return (void *)(uintptr_t)tenon_block_address(block); }

static double *slot_of(const model *self, int index) {
  return (double *)data_of(self->blocks[TABLE]) + TENON_TABLE_HEADER + index * TENON_SLOT_LENGTH;
}

static int32_t status_of(int32_t outcome) {
  uint8_t logs[8192];
  if (outcome & TENON_HAS_LOGS) tenon_read_logs(logs, sizeof logs);
  return outcome & ~(TENON_HAS_LOGS | TENON_HAS_TEXT);
}

static void start(worker *at, model *self, tenon_operation operation) {
  CHECK(!status_of(self->is_remote ? tenon_link_request(self->handle, REQUEST_INIT + operation, 0, true)
                                   : tenon_submit(self->handle, operation, at->wake[1])));
  self->is_busy = true;
}

/* By blocking, or as an event loop does. */
static int32_t finish(worker *at, model *self) {
  int32_t (*wait)(int32_t, double) = self->is_remote ? tenon_link_wait : tenon_finish;
  int32_t outcome;
  char bytes[64];
  for (double ms = pick(at, 2) ? PATIENCE_MS : 0; (outcome = wait(self->handle, ms)) == TENON_PENDING;) {
    CHECK(!ms && poll(&(struct pollfd){at->wake[0], POLLIN, 0}, 1, PATIENCE_MS) == 1);
    CHECK(read(at->wake[0], bytes, sizeof bytes) > 0);
  }
  self->is_busy = false;
  return status_of(outcome);
}

/* This runs a local model as the scheduler does one that is short. */
static int32_t run_polled(worker *at, model *self) {
  int32_t outcome = tenon_start_run(self->handle);
  if (outcome != TENON_PENDING) return status_of(outcome);
  do outcome = tenon_poll(self->handle, at->wake[1]);
  while (outcome == TENON_SOON && pick(at, 4));
  return outcome == TENON_PENDING || outcome == TENON_SOON ? finish(at, self) : status_of(outcome);
}

static int32_t perform(worker *at, model *self, tenon_operation operation) {
  if (!self->is_remote && operation == TENON_RUN && pick(at, 2)) return run_polled(at, self);
  if (!self->is_remote && pick(at, 2)) return status_of(tenon_call(self->handle, operation));
  start(at, self, operation);
  return finish(at, self);
}

static void add_option(model *self, const char *key, const char *value) {
  char texts[4096];
  int size = snprintf(texts, sizeof texts, "%s%c%s", key, 0, value) + 1;
  CHECK(!(self->is_remote ? tenon_link_send(self->handle, ADD_OPTION, 0, 0, (uint8_t *)texts, size)
                          : tenon_session_add_option(self->handle, key, value)));
}

static int32_t add_block(model *self, size_t size) {
  int32_t block = tenon_block_create((double)size, self->is_remote);
  CHECK(block > 0 && (!self->is_remote || !tenon_link_share(self->handle, block)));
  return block;
}

static void add_file(model *self, const char *name, const char *path, int32_t block, size_t size) {
  char texts[4096];
  int length = snprintf(texts, sizeof texts, "%s%c%s", name, 0, path) + 1;
  CHECK(!(self->is_remote
              ? tenon_link_send(self->handle, ADD_FILE, block, (double)size, (uint8_t *)texts, length)
              : tenon_session_add_file(self->handle, name, path, block, (double)size)));
}

static void add_bytes(model *self, const char *name, const char *path) {
  int32_t block = add_block(self, MOST_FILE_BYTES);
  FILE *file = fopen(path, "rbe");
  CHECK(file);
  add_file(self, name, "", block, fread(data_of(block), 1, MOST_FILE_BYTES, file));
  fclose(file);
  CHECK(!tenon_block_release(block, true));
}

static void load(worker *at, model *self) {
  for (char **word = words; *word; word += 3)
    if (strcmp(*word, "init") == 0) add_option(self, word[1], word[2]);
  CHECK(!perform(at, self, TENON_INIT));
  for (char **word = words; *word; word += 3) {
    if (strcmp(*word, "option") == 0) add_option(self, word[1], word[2]);
    if (strcmp(*word, "path") == 0) add_file(self, word[1], word[2], 0, 0);
    if (strcmp(*word, "bytes") == 0) add_bytes(self, word[1], word[2]);
  }
  CHECK(!perform(at, self, TENON_LOAD));
}

static void open_model(worker *at, model *self) {
  *self = (model){.is_remote = is_echo && pick(at, 16) == 0};
  self->handle =
      self->is_remote ? tenon_link_open(launcher_path, "", at->wake[1], at->news[1]) : tenon_session_create();
  CHECK(self->handle > 0 && (!self->is_remote || !finish(at, self)));
  load(at, self);
  self->blocks[TABLE] = add_block(self, (TENON_TABLE_HEADER + 3 * TENON_SLOT_LENGTH) * sizeof(double));
  self->blocks[INPUT] = add_block(self, MOST_VALUES * sizeof(float));
  self->blocks[OUTPUT] = add_block(self, MOST_VALUES * sizeof(float));
  CHECK(!status_of(self->is_remote
                       ? tenon_link_send(self->handle, SET_SLOT_TABLE, self->blocks[TABLE], 0, NULL, 0)
                       : tenon_session_set_slot_table(self->handle, 0, self->blocks[TABLE])));
}

static void describe(double *slot, int32_t block, tenon_slot_mode mode, size_t length) {
  slot[TENON_SLOT_MODE] = mode;
  slot[TENON_SLOT_BLOCK] = block;
  slot[TENON_SLOT_SIZE] = (double)(length * sizeof(float));
  slot[TENON_SLOT_RANK] = is_echo ? 1 : 4;
  for (int axis = 0; axis < 4; axis++) slot[TENON_SLOT_DIMS + axis] = (double)(is_echo ? length : dims[axis]);
}

/* The output is placed, copied or held. A kernel fills the input, with half of `value`. */
static void prepare_run(worker *at, model *self, bool is_endless) {
  int8_t values[MOST_VALUES];
  size_t length = self->length = is_echo ? 1 + pick(at, MOST_VALUES) : dims[0] * dims[1] * dims[2] * dims[3];
  self->value = is_endless ? -1 : (int)pick(at, 100);
  memset(values, self->value, length);
  CHECK(!tenon_cast(true, tenon_block_address(self->blocks[INPUT]), TENON_FLOAT32, tenon_address_of(values),
                    TENON_INT8, (double)length, 0.5, 0));
  bool is_placed = is_echo && pick(at, 2);
  describe(slot_of(self, 0), self->blocks[INPUT], TENON_PLACED, length);
  describe(slot_of(self, 1 + output_index), self->blocks[OUTPUT], is_placed ? TENON_PLACED : TENON_UNPLACED,
           is_placed || pick(at, 2) ? length : 1);
  atomic_fetch_add_explicit(&runs_started, 1, memory_order_relaxed);
}

static void check_answer(model *self) {
  float held[MOST_VALUES];
  bool is_held = slot_of(self, 1 + output_index)[TENON_SLOT_RESULT] == TENON_HELD;
  if (is_held)
    CHECK(!status_of((self->is_remote ? tenon_link_read_output : tenon_read_output)(
        self->handle, output_index, tenon_address_of(held), (double)(self->length * sizeof(float)))));
  const float *answer = is_held ? held : data_of(self->blocks[OUTPUT]);
  for (size_t i = 0; i < self->length; i++) CHECK(answer[i] == (float)self->value);
}

static void end_run(worker *at, model *self) {
  bool interrupts = self->value < 0 || pick(at, 4) == 0;
  if (interrupts) CHECK(!(self->is_remote ? tenon_link_interrupt : tenon_interrupt)(self->handle));
  int32_t status = finish(at, self);
  CHECK(status ? interrupts && status == TENON_BACKEND_FAILED : self->value >= 0);
  if (!status) check_answer(self);
}

/* In good order, or as a finaliser does, whatever is under way. */
static void close_model(worker *at, model *self) {
  if (!self->is_busy && pick(at, 3)) {
    if (pick(at, 2))
      CHECK(!perform(at, self, TENON_CLOSE));
    else
      start(at, self, TENON_CLOSE);
  }
  if (self->is_remote && pick(at, 2))
    CHECK(!tenon_link_leave(self->handle) && tenon_link_wait(self->handle, PATIENCE_MS) & TENON_ENDED);
  CHECK(!(self->is_remote ? tenon_link_release : tenon_session_release)(self->handle));
  for (int i = 0; i < BLOCK_COUNT; i++) CHECK(!tenon_block_release(self->blocks[i], true));
  self->handle = 0;
}

static void step(worker *at, model *self) {
  if (!self->handle) {
    open_model(at, self);
  } else if (pick(at, 5) == 0) {
    close_model(at, self);
  } else if (self->is_busy) {
    end_run(at, self);
  } else if (pick(at, 2)) {
    prepare_run(at, self, is_echo && pick(at, 3) == 0);
    start(at, self, TENON_RUN);
  } else {
    prepare_run(at, self, false);
    CHECK(!perform(at, self, TENON_RUN));
    check_answer(self);
  }
}

/* It ends with whatever it has open. */
static void *work(void *seed) {
  worker self = {.seed = (unsigned)(uintptr_t)seed};
  model models[3] = {0};
  CHECK(!tenon_wake_open(self.wake) && !tenon_wake_open(self.news));
  for (int turn = 0; turn < STEPS; turn++) step(&self, &models[pick(&self, 3)]);
  return NULL;
}

static int count_descriptors(void) {
  DIR *folder = opendir("/proc/self/fd");
  int count = 0;
  while (readdir(folder)) count++;
  closedir(folder);
  return count;
}

static void end_workers(unsigned seed, int rounds) {
  /* A vendor may keep some of its own. */
  int descriptors = is_echo ? count_descriptors() : INT_MAX;
  for (int round = 0; round < rounds; round++) {
    pthread_t threads[WORKERS];
    for (int i = 0; i < WORKERS; i++)
      CHECK(!pthread_create(&threads[i], NULL, work, (void *)(uintptr_t)seed++));
    for (int i = 0; i < WORKERS; i++) pthread_join(threads[i], NULL);
  }
  for (int ms = 0; ms < PATIENCE_MS && (tenon_live_sessions() || count_descriptors() > descriptors); ms++)
    usleep(1000);
  CHECK(!tenon_live_sessions() && !tenon_live_blocks() && !echo_loaded());
  CHECK(count_descriptors() <= descriptors);
#ifdef __SANITIZE_ADDRESS__
  CHECK(!__lsan_do_recoverable_leak_check());
#endif
}

static void *work_for_ever(void *first_seed) {
  for (uintptr_t seed = (uintptr_t)first_seed;; seed += WORKERS) {
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, work, (void *)seed));
    pthread_join(thread, NULL);
  }
  return NULL;
}

static void exit_among_workers(unsigned seed, bool main_thread_uses_shim) {
  if (main_thread_uses_shim) CHECK(tenon_block_create(1, false) > 0);
  for (unsigned i = 0; i < WORKERS; i++)
    CHECK(!pthread_create(&(pthread_t){0}, NULL, work_for_ever, (void *)(uintptr_t)(seed + i)));
  int runs = 1 + rand_r(&seed) % 200;
  while (atomic_load_explicit(&runs_started, memory_order_relaxed) < runs) usleep(100);
}

static void read_words(char **all) {
  for (char **word = words = all; *word; word += 3) {
    if (strcmp(*word, "environment") == 0) CHECK(!tenon_set_environment(word[1], word[2]));
    if (strcmp(*word, "run") != 0) continue;
    is_echo = sscanf(word[1], "%zu %zu %zu %zu", dims, dims + 1, dims + 2, dims + 3) != 4;
    output_index = atoi(word[2]);
  }
}

int main(int count, char **arguments) {
  CHECK(count > 5 && (count - 5) % 3 == 0);
  unsigned seed = (unsigned)strtoul(arguments[2], NULL, 10);
  launcher_path = arguments[4];
  read_words(arguments + 5);
  if (strcmp(arguments[1], "workers") == 0)
    end_workers(seed, atoi(arguments[3]));
  else
    exit_among_workers(seed, strcmp(arguments[1], "exit") == 0);
  return 0;
}
