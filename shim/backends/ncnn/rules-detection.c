/* The rules for the layers of detectors. */
#include "rules.h"

/* Proposal has three ratios at each of three scales. */
#define ANCHOR_COUNT 9

static bool prior_box(layer_check *check) {
  bool has_no_width = setting(check, 9, 0) == UNSET, has_no_height = setting(check, 10, 0) == UNSET;
  bool is_mxnet = has_no_width && has_no_height && !list_setting(&check->settings, 1).count;
  NEED_FROM_FILE(check->layer->input_count > 1 || is_mxnet || !(has_no_width || has_no_height), "2 inputs");
  return true;
}

/* MXNet's form has a row for each prior and for each class. Caffe's has a row of boxes and one of variances.
 */
static bool detection_output(layer_check *check) {
  blob_shape boxes = input_shape(check, 0), scores = input_shape(check, 1), priors = input_shape(check, 2);
  bool is_mxnet = setting(check, 0, 0) == UNSET;
  int64_t count = is_mxnet ? priors.h : priors.w / 4, classes = is_mxnet ? scores.h : setting(check, 0, 0);
  NEED(priors.c == 1 && priors.d == 1 && (is_mxnet ? priors.w == 4 : priors.h == 2 && priors.w % 4 == 0),
       "priors as PriorBox gives them");
  NEED(value_count(&boxes) == 4 * count && is_gapless(&boxes), "4 values for each of %lld priors",
       (long long)count);
  NEED(value_count(&scores) == times(classes, count) && is_gapless(&scores),
       "%lld scores for each of %lld priors", (long long)classes, (long long)count);
  return true;
}

static bool yolo_output(layer_check *check) {
  int64_t channels = times(setting(check, 1, 5), 5 + setting(check, 0, 20));
  for (size_t i = 0; i < check->layer->input_count; i++) {
    blob_shape shape = input_shape(check, i);
    NEED(shape.c == channels && shape.d == 1, "%lld channels, in 4 dimensions", (long long)channels);
  }
  return true;
}

static bool proposal(layer_check *check) {
  blob_shape scores = input_shape(check, 0), boxes = input_shape(check, 1), image = input_shape(check, 2);
  NEED(scores.c == 2 * ANCHOR_COUNT && boxes.c == 4 * ANCHOR_COUNT && scores.w == boxes.w &&
           scores.h == boxes.h && scores.d == 1 && boxes.d == 1,
       "%d channels of scores and %d of boxes, of one size", 2 * ANCHOR_COUNT, 4 * ANCHOR_COUNT);
  NEED(value_count(&image) >= 3 && is_gapless(&image), "a vector of the image's height, width and scale");
  return true;
}

static bool region_pooling(layer_check *check) {
  blob_shape region = input_shape(check, 1);
  NEED(input_shape(check, 0).d == 1, "4 dimensions");
  NEED(quotient(value_count(&region), region.c) >= 4, "a region of 4 values");
  return true;
}

static bool position_sensitive_pooling(layer_check *check) {
  int64_t channels = times(setting(check, 3, 0), times(setting(check, 0, 7), setting(check, 1, 7)));
  NEED(input_shape(check, 0).c == channels, "%lld channels", (long long)channels);
  return region_pooling(check);
}

const layer_rule ncnn_detection_rules[] = {
    {"PriorBox", prior_box, 1, 0},
    {"DetectionOutput", detection_output, 3, RULE_VARIES},
    {"YoloDetectionOutput", yolo_output, 1, RULE_VARIES},
    {"Yolov3DetectionOutput", yolo_output, 1, RULE_VARIES},
    {"Proposal", proposal, 3, RULE_VARIES},
    {"ROIPooling", region_pooling, 2, 0},
    {"PSROIPooling", position_sensitive_pooling, 2, 0},
    {"ROIAlign", region_pooling, 2, RULE_IS_FRAGILE},
    {0},
};
