#include "core/plan.hpp"
