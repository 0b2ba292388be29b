// Telling the person, and their screen reader, what happened.

export const $ = (selector, within = document) => within.querySelector(selector);

export const announce = (text) => ($("#status").textContent = text);

/** An event handler whose failure is shown above the composer. */
export const reporting = (handler) => async (event) => {
  try {
    await handler(event);
  } catch (error) {
    $("#problem").textContent = error.message;
  }
};

export const clearProblem = () => ($("#problem").textContent = "");
