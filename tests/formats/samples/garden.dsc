belief network "garden"
node Soil { name: "Kind of soil"; type : discrete [ 2 ] = { "sand", "clay" }; position : (10, 20); }
node Light { type is discrete[3] choice of { "sun", "half", "shade" }; }
node Bloom { type = discrete[2] { "yes", "no" }; }
probability ( Soil ) { 0.3, 0.7; }
probability ( Light ) { 0.5, 0.3, 0.2; }
probability ( Bloom | Soil, Light ) {
  (0, 0) : 0.7, 0.3; // Rows may come in any order.
  (1, 0) : 0.9, 0.1;
  (1, 2) = 0.4, 0.6;
  (1, 1) : 0.6, 0.4;
  (0, 2) : 0.2, 0.8;
  default : 0.5, 0.5;
}
