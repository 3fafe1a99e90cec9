#pragma once

#include "rules/affine.cuh"
#include "rules/float_product.cuh"
#include "rules/float_sum.cuh"
#include "rules/integer.cuh"
#include "rules/selection.cuh"
