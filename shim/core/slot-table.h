/* This turns the slots that TypeScript wrote into checked values for a backend, and its results back into
   slots. Only the JavaScript thread touches the slots; a job sees the copies made here. */
#ifndef TENON_SLOT_TABLE_H
#define TENON_SLOT_TABLE_H

#include "../kernels/image/image.h"
#include "block.h"
#include "report.h"

typedef struct memory {
  block *held; /* retained while a job may use it */
  uint8_t *data;
  size_t size;
} memory;

typedef struct table_port {
  port_rule rule;
  memory storage;         /* an input's data, or where an output should go */
  image_program *program; /* NULL, or how the run fills the storage from `pixels` */
  memory pixels;
  size_t kept;    /* it is 0, or the number of the kept value that a used slot names */
  uint8_t result; /* a tenon_slot_result */
} table_port;

typedef struct slot_table {
  block *slots;                         /* retained; NULL until table_open */
  block *(*find_block)(int32_t handle); /* block_get, except in a service */
  uint32_t graph;
  size_t input_count, count;
  table_port *ports; /* inputs, then outputs */
  tenon_value *values;
  tenon_value **value_list; /* a backend gets the values through these pointers */
  bool has_images, has_kept, has_results;
  /* These are the slots as the last run left them, if it changed no value: an equal table needs no second
     reading. */
  double *checked;
  bool is_checked;
  unsigned checked_epoch;
} slot_table;

tenon_status table_open(slot_table *self, uint32_t graph, block *slots, tenon_report *report);
void table_close(slot_table *self);

/* For a job, every slot must name a block, and the blocks are held until table_let_go. */
tenon_status table_read(slot_table *self, bool for_job, tenon_report *report);
/* This is the same for only those outputs that name a kept value. */
tenon_status table_read_kept_outputs(slot_table *self, bool for_job, tenon_report *report);
/* This comes before the backend's run, on the same thread. */
tenon_status table_convert_images(const slot_table *self, tenon_report *report);
/* This comes after the backend's run, on the same thread. It checks the results and copies those that fit. */
tenon_status table_gather(slot_table *self, tenon_report *report);
void table_write(slot_table *self);
void table_write_elapsed(slot_table *self, double ms);
void table_let_go(slot_table *self);
tenon_status table_copy_output(const slot_table *self, size_t index, void *to, size_t size,
                               tenon_report *report);

#endif
