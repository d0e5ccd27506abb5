/* Operators that Paddle Lite's converter lets through, and that its library then aborts on or gets wrong
   whatever the inputs are. */
#ifndef TENON_PADDLE_LITE_FAULTS_H
#define TENON_PADDLE_LITE_FAULTS_H

#include "file.h"

inline std::string cast_fault(const LiteOperator &op) {
  const ElementType *from = element_type(op.integer("in_dtype")), *to = element_type(op.integer("out_dtype"));
  if (op.target() != TARGET_ANY_CPU || !from || !to) return "";
  /* The converter makes a float64 input float32, and the kernel notices that. */
  bool is_lacking = from->dtype == TENON_INT16 || from->dtype == TENON_FLOAT16 || to->dtype == TENON_INT8 ||
                    to->dtype == TENON_INT16 || to->dtype == TENON_FLOAT16 || to->dtype == TENON_FLOAT64;
  return is_lacking ? std::string("from ") + from->name + " to " + to->name : "";
}

/* Completes "cannot run the operator …", or is empty. These are known of version 2.12 on x86. */
inline std::string fault_of(const LiteOperator &op) {
  const std::string type = op.type(), newer = ", as Paddle writes it since 2.5";
  if (type == "cast") return cast_fault(op);
  if (mentions(type, {"conv2d", "pool2d"}) && op.text("data_format") == "NHWC") return "on NHWC";
  if (type == "fill_constant" && op.integers("shape").empty() && op.inputs("ShapeTensor").empty() &&
      op.inputs("ShapeTensorList").empty())
    return "for a scalar" + newer;
  if (type == "assign_value" && !op.has("fp32_values") && !op.has("int32_values") &&
      !op.has("int64_values") && !op.has("bool_values"))
    return "with values of no stated type, as Paddle writes it since 2.6";
  if (type.rfind("reduce_", 0) == 0 && op.integers("dim").empty() && !op.flag("reduce_all"))
    return "over an empty list of axes" + newer;
  if (type.rfind("fusion_elementwise_", 0) == 0 && op.target() == TARGET_X86 && op.text("act_type") == "abs")
    return "with the abs that its converter fused into it";
  return "";
}

/* Throws if an operator needs the lengths of sequences (LoD) that only an input could bring. The file does
   not say which inputs have them. */
inline void check_no_lod_is_needed(const LiteFile &file) {
  std::map<std::string, const std::string *> origins;
  for (const std::string &name : file.inputs) origins[name] = &name;
  file.each_operator([&](const LiteOperator &op, bool) {
    std::string type = op.type();
    if (mentions(type, {"im2sequence", "sequence_unpad", "lod_reset", "nms", "proposals", "beam_search"})) {
      origins.clear();
      return;
    }
    const std::string *origin = nullptr;
    op.each_input([&](const char *, const char *name) {
      if (auto found = origins.find(name); !origin && found != origins.end()) origin = found->second;
    });
    if (!origin) return;
    if (type == "lstm" || type == "gru" || (type.rfind("sequence_", 0) == 0 && type != "sequence_mask"))
      throw Failure{TENON_UNSUPPORTED, "its input " + quoted(*origin) +
                                           " is a LoD tensor, whose sequence lengths a Tensor cannot carry"};
    op.each_output([&](const char *, const char *name) { origins[name] = origin; });
  });
}

#endif
