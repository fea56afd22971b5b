// The four functions that XPTI's own tests ask of their subscriber.
#pragma once
#include <cpp-tests/src/bridge.rs.h>
#include <string>

inline bool queryReceivedNotifications(uint16_t &kind, std::string &message) {
  rust::String text;
  const bool found = next_notification(kind, text);
  message = std::string(text);
  return found;
}

inline void resetReceivedNotifications() { drop_notifications(); }
inline void addAnalyzedTraceType(uint16_t kind) { watch_kind(kind); }
inline void clearAnalyzedTraceTypes() { watch_nothing(); }
