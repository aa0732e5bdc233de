// From the shapes of the inputs to the layout of a run. Needs no GPU.
#ifndef AOTP_SHAPES_H
#define AOTP_SHAPES_H

#include "runtime/program.h"

// Checks the inputs against their declared sizes, then lets the model derive the rest.
bool aotp_shapes_derive(const aotp_method_info *method, aotp_shapes *shapes);

#endif
