// An LTTng event with as much in it as dagprof's record.
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER bench
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "lttng_record.h"

#if !defined(LTTNG_RECORD_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define LTTNG_RECORD_H
#include <lttng/tracepoint.h>

LTTNG_UST_TRACEPOINT_EVENT(bench, record, LTTNG_UST_TP_ARGS(uint32_t, number),
                           LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(uint32_t, number, number)
                                                   lttng_ust_field_integer(uint64_t, start, 1)
                                                       lttng_ust_field_integer(uint64_t, end, 2)))
#endif
#include <lttng/tracepoint-event.h>
