#include "tool/text.h"
