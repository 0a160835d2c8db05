#pragma once

#include "engine/learning/class_model.h"
#include "gibbs/v1/labeling.pb.h"

namespace gibbs {

ClassModel FromMessage(const v1::LabelModel& message);
v1::LabelModel ToMessage(const ClassModel& model);

}  // namespace gibbs
