#pragma once

#include "engine/labeling/class_model.h"
#include "gibbs/v1/labeling.pb.h"

namespace gibbs::jobs {

ClassModel FromMessage(const v1::LabelModel& message);
v1::LabelModel ToMessage(const ClassModel& model);

}  // namespace gibbs::jobs
