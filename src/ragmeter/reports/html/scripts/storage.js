// The browser's own storage, which a private window or a full disk can refuse.

export function recalled(key) {
  try {
    return JSON.parse(localStorage.getItem(key));
  } catch {
    return null;
  }
}

/** Every [key, value] whose key starts with `prefix`. */
export function allRecalled(prefix) {
  try {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(prefix));
    return keys.sort().map((key) => [key, recalled(key)]);
  } catch {
    return [];
  }
}

/** Keep a value, or forget it if it is null. Tell whether that worked. */
export function remember(key, value) {
  try {
    if (value === null) localStorage.removeItem(key);
    else localStorage.setItem(key, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}
