/* Turns the slots that TypeScript wrote into checked values for a backend, and its results back into slots.
   Only the JavaScript thread touches the slots; a job sees the copies made here. */
#ifndef TENON_FRAME_H
#define TENON_FRAME_H

#include "block.h"
#include "image/image.h"
#include "report.h"

typedef struct memory {
  block *held; /* retained while a job may use it */
  uint8_t *data;
  size_t size;
} memory;

typedef struct frame_port {
  port_rule rule;
  memory room;      /* an input's data, or where an output should go */
  image_plan *plan; /* NULL, or how the run fills the room from `pixels` */
  memory pixels;
  uint8_t result; /* a tenon_slot_result */
} frame_port;

typedef struct frame {
  block *slots;                         /* retained; NULL until frame_open */
  block *(*find_block)(int32_t handle); /* block_get, except in a service */
  uint32_t graph;
  size_t input_count, count;
  frame_port *ports; /* inputs, then outputs */
  tenon_value *values;
  bool has_images, has_results;
  /* The slots as the last run left them, if it changed no value: an equal frame needs no second reading. */
  double *checked;
  bool is_checked;
  unsigned checked_epoch;
} frame;

tenon_status frame_open(frame *self, uint32_t graph, block *slots, tenon_report *report);
void frame_close(frame *self);

/* For a job, every slot must name a block, and the blocks are held until frame_let_go. */
tenon_status frame_read(frame *self, bool for_job, tenon_report *report);
/* Before the backend's run, on the same thread. */
tenon_status frame_convert_images(const frame *self, tenon_report *report);
/* After the backend's run, on the same thread: checks the results and copies those that fit. */
tenon_status frame_gather(frame *self, tenon_report *report);
void frame_write(frame *self);
void frame_write_elapsed(frame *self, double ms);
void frame_let_go(frame *self);
tenon_status frame_copy_output(const frame *self, size_t index, void *to, size_t size, tenon_report *report);

#endif
