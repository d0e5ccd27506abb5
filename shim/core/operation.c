/* These are the operations, whichever thread performs them. */
#include <stdlib.h>

#include "buffer.h"
#include "capture.h"
#include "session.h"

static sys_mutex turn = SYS_MUTEX_INIT;

static void take_turn(const tenon_backend *backend) {
  if (backend->flags & TENON_LOADS_IN_TURN) sys_lock(&turn);
}

static void end_turn(const tenon_backend *backend) {
  if (backend->flags & TENON_LOADS_IN_TURN) sys_unlock(&turn);
}

static tenon_status report_library(tenon_report *report, void *library) {
  buffer_json(&report->text, "{\"record\":\"library\",\"path\":", sys_library_path(library));
  buffer_print(&report->text, "}\n");
  return report_check(report);
}

static tenon_status init(session *self) {
  const char *module = request_option(&self->request, "module");
  const char *path = request_option(&self->request, "library");
  if (!path || self->model)
    return report_fail(&self->report, TENON_INVALID_ARGUMENT, "Init needs a library and no model");
  report_clear(&self->report);
  if (request_option(&self->request, "trim")) self->trims_heap = true;
  /* The vendor's library comes first, so that a module in C++ gets the libstdc++ that the vendor asks for. */
  const char *problem = "";
  void *library = sys_library_open(path, &problem);
  if (!library) return report_fail(&self->report, TENON_BACKEND_NOT_FOUND, "%s", problem);
  if (!module) return report_library(&self->report, library);
  tenon_status status = runtime_open(module, library, &self->runtime, &self->report);
  if (status) return status;
  const tenon_backend *backend = &self->runtime->backend;
  take_turn(backend);
  status = backend->probe(self->runtime->state, &self->report);
  end_turn(backend);
  return status ? status : report_library(&self->report, library);
}

static void set_interruptible(session *self, void *model) {
  sys_lock(&self->lock);
  self->interruptible = self->runtime->backend.interrupt ? model : NULL;
  if (self->interruptible && self->interrupted) self->runtime->backend.interrupt(model, true);
  sys_unlock(&self->lock);
}

static thread_need take_thread_need(request *from) {
  enum { MOST_THREADS = 1 << 16 };
  const char *per_caller = request_take_option(from, TENON_TEAM_THREADS);
  const char *text = per_caller ? per_caller : request_take_option(from, TENON_POOL_THREADS);
  long count = text ? strtol(text, NULL, 10) : 0;
  return (thread_need){count < 0 ? 0 : count < MOST_THREADS ? (int)count : MOST_THREADS, per_caller != NULL};
}

static tenon_status load_model(session *self, void *model, const request *from, tenon_report *report) {
  const tenon_backend *backend = &self->runtime->backend;
  tenon_request request = request_view(from);
  thread_claim claim;
  take_turn(backend);
  tenon_status status = threads_claim(self->threads, &claim, report);
  if (!status) status = backend->load(model, &request, report);
  threads_settle(claim, false);
  end_turn(backend);
  return status;
}

static tenon_status destroy_model(session *self, void *model, tenon_report *report) {
  const tenon_backend *backend = &self->runtime->backend;
  set_interruptible(self, NULL);
  take_turn(backend);
  tenon_status status = backend->destroy(model, report);
  end_turn(backend);
  return status;
}

static tenon_status load(session *self) {
  if (!self->runtime || self->model)
    return report_fail(&self->report, TENON_INVALID_ARGUMENT, "Load needs an initialised, empty session");
  const tenon_backend *backend = &self->runtime->backend;
  void *model = NULL;
  report_clear(&self->report);
  tenon_status status = backend->create(self->runtime->state, &model, &self->report);
  if (status) return status;
  set_interruptible(self, self->model = model);
  self->kept.backend = backend;
  self->kept.model = model;

  self->threads = take_thread_need(&self->request);
  self->footprint = (footprint){0};
  self->stamp = request_stamp(&self->request);
  status = load_model(self, model, &self->request, &self->report);
  if (backend->flags & TENON_BORROWS_FILES) {
    self->borrowed = self->request;
    self->request = (struct request){0};
  }
  if (!status) status = report_check(&self->report);
  if (!status && !self->report.graph_count)
    status = report_fail(&self->report, TENON_INVALID_MODEL, "The model has no graph");
  self->loaded = !status;
  return status;
}

/* The model that is in use stays unless a second one loads, from files that have not changed. */
static void load_afresh(session *self) {
  if (request_stamp(&self->borrowed) != self->stamp) return;
  tenon_report report = {0};
  void *spare = NULL;
  if (!self->runtime->backend.create(self->runtime->state, &spare, &report)) {
    if (!load_model(self, spare, &self->borrowed, &report) && !report_check(&report) &&
        request_stamp(&self->borrowed) == self->stamp) {
      void *fresh = spare;
      spare = self->model;
      self->model = fresh;
    }
    destroy_model(self, spare, &report);
    set_interruptible(self, self->model);
  }
  report_free(&report);
}

static void trim(session *self) {
  const tenon_backend *backend = &self->runtime->backend;
  if (!backend->trim || !footprint_is_large(&self->footprint)) return;
  self->table.has_results = false;
  bool can_load_afresh = (backend->flags & TENON_BORROWS_FILES) && !backend->read_kept;
  if (!backend->trim(self->model) && can_load_afresh) load_afresh(self);
  /* Kept values may hold on to what the runs took, until a later trim. */
  if (!self->table.has_kept) self->footprint = (footprint){0};
  sys_heap_trim();
}

static tenon_status control(session *self) {
  const tenon_backend *backend = &self->runtime->backend;
  bool has_released = false;
  for (const char *numbers; (numbers = request_take_option(&self->request, TENON_RELEASE_KEPT));
       has_released = true) {
    sys_lock(&self->kept_lock);
    kept_release(&self->kept, numbers);
    sys_unlock(&self->kept_lock);
  }
  bool trims = request_take_option(&self->request, TENON_TRIM) != NULL;
  if (trims) trim(self);
  tenon_request request = request_view(&self->request);
  tenon_status status = TENON_OK;
  if (request.option_count || !(has_released || trims))
    status = backend->control
                 ? backend->control(self->model, &request, &self->report)
                 : report_fail(&self->report, TENON_UNSUPPORTED,
                               "The %s backend takes no options once it has loaded", backend->name);
  request_clear(&self->request);
  return status;
}

static tenon_status run_backend(session *self) {
  slot_table *table = &self->table;
  thread_claim claim = {0};
  tenon_status status = self->threads.is_per_caller ? threads_claim(self->threads, &claim, &self->report) : 0;
  if (status) return status;
  bool is_watched = footprint_begin_run(&self->footprint, table);
  status = self->runtime->backend.run(self->model, table->graph, (tenon_inputs)table->value_list,
                                      table->value_list + table->input_count, &self->report);
  if (is_watched) footprint_end_run(&self->footprint);
  if (claim.count) threads_settle(claim, !status);
  return status;
}

static tenon_status run(session *self) {
  slot_table *table = &self->table;
  tenon_status status = table->has_images ? table_convert_images(table, &self->report) : TENON_OK;
  if (self->request.options.size && !status) status = control(self);
  if (table->has_kept && !status) {
    sys_lock(&self->kept_lock);
    status = kept_bind(&self->kept, table, &self->report);
    sys_unlock(&self->kept_lock);
  }
  if (status) return status;
  status = run_backend(self);
  if (!status) status = table_gather(table, &self->report);
  if (!table->has_kept) return status;
  sys_lock(&self->kept_lock);
  status = kept_collect(&self->kept, table, status, &self->report);
  sys_unlock(&self->kept_lock);
  return status;
}

static tenon_status read_kept(session *self) {
  sys_lock(&self->kept_lock);
  tenon_status status = kept_read(&self->kept, &self->table, &self->report);
  sys_unlock(&self->kept_lock);
  return status;
}

static tenon_status close_model(session *self) {
  self->loaded = false;
  table_close(&self->table);
  sys_lock(&self->kept_lock);
  kept_close(&self->kept);
  sys_unlock(&self->kept_lock);
  report_free(&self->report);
  if (!self->model) return TENON_OK;
  tenon_status status = destroy_model(self, self->model, &self->report);
  if (status) return status;
  self->model = NULL;
  request_clear(&self->borrowed);
  return TENON_OK;
}

/* The session's own threads may still be reading its fields, so none is written. */
void operation_close_at_exit(session *self) {
  if (self->model && (self->runtime->backend.flags & TENON_CLOSES_AT_EXIT))
    destroy_model(self, self->model, &(tenon_report){0});
}

tenon_status operation_begin(session *self, int32_t operation, bool as_job) {
  if (operation < TENON_INIT || operation > TENON_READ_KEPT)
    return report_fail(&self->report, TENON_INVALID_ARGUMENT, "No operation %d", operation);
  if (operation <= TENON_LOAD || operation == TENON_CLOSE) return TENON_OK;
  if (!self->loaded) return report_fail(&self->report, TENON_CLOSED, "The session has no model");
  if (operation == TENON_READ_KEPT) return table_read_kept_outputs(&self->table, as_job, &self->report);
  return operation == TENON_RUN ? table_read(&self->table, as_job, &self->report) : TENON_OK;
}

/* Any library can print as it is opened, and even a quiet vendor may open others as it loads a model. */
static bool may_print(const session *self, tenon_operation operation) {
  return operation == TENON_INIT || operation == TENON_LOAD ||
         (self->runtime && !(self->runtime->backend.flags & TENON_IS_QUIET));
}

tenon_status operation_perform(session *self, tenon_operation operation) {
  if (!exit_enter(&self->hook)) return report_fail(&self->report, TENON_CLOSED, "The process is exiting");
  tenon_status status;
  capture printed;
  bool captures = may_print(self, operation);
  if (captures) capture_begin(&printed);
  if (operation == TENON_RUN && self->has_run) {
    status = run(self);
  } else {
    /* Vendors register destructors as they first load and run. */
    bool is_between_runs = self->has_run && operation > TENON_CLOSE;
    bool renews_guard = operation != TENON_CLOSE && !is_between_runs;
    bool was_large = operation == TENON_CLOSE && footprint_is_large(&self->footprint);
    if (renews_guard) exit_guard_renew();
    switch (operation) {
      case TENON_INIT: status = init(self); break;
      case TENON_LOAD: status = load(self); break;
      case TENON_RUN: status = run(self); break;
      case TENON_CONTROL: status = control(self); break;
      case TENON_READ_KEPT: status = read_kept(self); break;
      default: status = close_model(self); break;
    }
    if (renews_guard) exit_guard_renew();
    self->has_run = operation == TENON_RUN || is_between_runs;
    request_clear(&self->request);
    if (operation == TENON_CLOSE ? self->trims_heap || was_large
                                 : self->trims_heap && operation == TENON_LOAD)
      sys_heap_trim();
  }
  if (captures) capture_end(&printed, status ? &self->report : NULL);
  exit_leave(&self->hook);
  return status;
}

int32_t operation_end(session *self, tenon_operation operation, tenon_status status) {
  if (operation == TENON_RUN && !status) table_write(&self->table);
  return realm_reply(self->owner, status, &self->report);
}

static inline int32_t call(int32_t handle, int32_t operation) {
  session *self;
  tenon_status status = session_get_idle(handle, &self);
  if (status) return status;
  status = operation_begin(self, operation, false);
  if (!status) status = operation_perform(self, (tenon_operation)operation);
  return operation_end(self, (tenon_operation)operation, status);
}

int32_t tenon_call(int32_t handle, int32_t operation) { return call(handle, operation); }
int32_t tenon_run(int32_t handle) { return call(handle, TENON_RUN); }
