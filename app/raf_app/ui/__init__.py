"""The Streamlit app: a shell, a view per page, and the components that they share."""
