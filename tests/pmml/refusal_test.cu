// What the PMML reader refuses, and how it says so.
#include "support/pmml_semantics.hpp"

#include <gpuml/pmml/load.hpp>
#include <svm_instances.cuh>

#include <random>

using namespace gpuml;
using namespace gpuml::testing;

TEST_CASE("exporters' broken files are refused with their causes", "[pmml]") {
  const auto load = [](const std::string& name) {
    return pmml::load(data_file("pmml/broken/" + name + ".pmml"));
  };
  CHECK_FAILS(load("ksvm_column_named_temp"), parse_error,
              "line 29, column 4: MiningField: 'Wind' is in MiningSchema twice");
  CHECK_FAILS(load("ksvm_zero_mean_column"), parse_error, "LinearNorm points of 'Wind' have the same orig");
  CHECK_FAILS(load("e1071_underscore_levels"), parse_error, "FieldRef: the field 'NA' is not defined");
  CHECK_FAILS(load("e1071_svr_unscaled"), parse_error, "Constant: it is empty");
}

TEST_CASE("what is malformed or not supported is refused by element and line", "[pmml]") {
  const scratch_folder folder;
  const std::string x = R"(<FieldRef field="x"/>)";
  const std::string array = R"(<Array type="real">1</Array>)";
  const auto sparse = [](const char* indices, const char* entries) {
    return detail::concat("<REAL-SparseArray><Indices>", indices, "</Indices><REAL-Entries>", entries,
                          "</REAL-Entries></REAL-SparseArray>");
  };
  const std::vector<std::array<std::string, 3>> faults{
      {x, R"(<Discretize field="x"/>)", "line 8, column 1: Discretize: this element is not supported"},
      {x, expression_of("(erf x)"), "line 8, column 1: Apply: the function 'erf' is not supported"},
      {x, expression_of("(+ x)"), "cannot take 1 arguments"},
      {x, expression_of("(+ x c)"), "a text cannot stand for a number"},
      {x, expression_of("(equal c c)"), "comparing two text fields"},
      {x, expression_of("d"), "'d' is defined by itself"},
      {x, expression_of("y"), "'y' is not an active field"},
      {x, expression_of("1"), "no feature depends on an input"},
      {x, x + x, "it must hold one expression"},
      {x, R"(<FieldRef field="x" field="c"/>)", "two field attributes"},
      {"SupportVectorMachineModel", "RegressionModel",
       "line 5, column 1: RegressionModel: this element is not supported"},
      {"functionName", R"(alternateBinaryTargetCategory="a" functionName)",
       "'alternateBinaryTargetCategory' is not supported"},
      {"functionName", R"(isScorable="false" functionName)", "not scorable"},
      {"regression", "classification", "it has no targetCategory"},
      {"regression", "clustering", "functionName='clustering' is not supported"},
      {"4.4", "5.0", "version '5.0' is not supported"},
      {"double", "date", "line 2, column 1: DataField: dataType='date' is not supported"},
      {"<LinearKernelType/>", R"(<RadialBasisKernelType gamma="auto"/>)",
       "gamma must be a finite number, not 'auto'"},
      {"<LinearKernelType/>", R"(<PolynomialKernelType degree="2.5"/>)", "degree must be a whole number"},
      {"<LinearKernelType/>", "<LinearKernelType/><SigmoidKernelType/>", "already has its LinearKernelType"},
      {"<LinearKernelType/>", "", "it has no kernel"},
      {">1</Array>", ">1 2</Array>", "it has 2 values, but there are 1 vector fields"},
      {">1</Array>", ">1,5</Array>", "expected a finite number, but found '1,5'"},
      {array, sparse("0", "1"), "the index 0 is not one from 1 to 1"},
      {array, sparse("1 1", "1 2"), "the index 1 is there twice"},
      {array, sparse("1", ""), "1 indices for 0 entries"},
      {R"(vectorId="v")", R"(vectorId="w")", "there is no vector 'w'"},
      {"</Coefficients>", "<Coefficient/></Coefficients>", "2 coefficients for 1 support vectors"},
      {"<VectorDictionary>", R"(<VectorDictionary numberOfVectors="2">)",
       "numberOfVectors is '2', but there are 1"},
      {"<LocalT", R"(<Output><OutputField name="r" feature="residual"/></Output><LocalT)",
       "feature='residual' is not supported"},
      {"<PMML", R"(<!DOCTYPE PMML [<!ENTITY e SYSTEM "other.xml">]><PMML)",
       "DOCTYPE: entities are never loaded"},
      {"</PMML>", "", "malformed or cut short"},
      {"</PMML>", "</PMML><PMML/>", "second root"},
  };
  for (const auto& [from, to, message] : faults) {
    CAPTURE(to);
    CHECK_FAILS(pmml::load(folder.file(replaced(pmml_parts{}.text(), from, to))), parse_error, message);
  }
  CHECK_FAILS(pmml::load(folder.file("")), parse_error, "malformed or cut short");
}

TEST_CASE("a PMML file past a limit is refused", "[pmml]") {
  const scratch_folder folder;
  std::string opening;
  std::string chain = R"(<FieldRef field="f0"/>)";
  for (int i = 0; i < 100'000; ++i) {
    opening += "(abs ";
    detail::append(chain, "</DerivedField><DerivedField name=\"f", i, "\"><FieldRef field=\"f", i + 1,
                   "\"/>");
  }
  CHECK_FAILS(
      pmml::load(folder.file(pmml_parts{expression_of(opening + "x" + std::string(100'000, ')'))}.text())),
      parse_error, "nested deeper than the limit of 128");
  CHECK_FAILS(pmml::load(folder.file(pmml_parts{chain}.text())), parse_error, "deeper than the limit of 512");
  std::filesystem::resize_file(folder.file("<PMML>", "large"), 1_GiB + 1);
  CHECK_FAILS(pmml::load(folder.path("large")), parse_error, "limit of 1 GiB");
}

TEST_CASE("a PMML file loads however it was saved", "[pmml]") {
  const scratch_folder folder;
  const auto at_two = [&](const std::string& text) {
    const std::vector<double> record{2};
    return svm::record_scorer{cpu{}, pmml::load(folder.file(text))}.predict(row_major(record, 1, 1)).at(0);
  };
  const std::string text = pmml_parts{expression_of("(* x 3)")}.text();
  for (const std::string& saved : saved_forms(text)) {
    if (!saved.starts_with('#')) CHECK(at_two(saved) == 6);
  }
  CHECK(at_two(replaced(replaced(text, "<", "<p:"), "<p:/", "</p:")) == 6);
  CHECK(at_two(replaced(text, ">1</Array>",
                        "><!-- one --><![CDATA[1]]></Array><Extension><Any/></Extension>")) == 6);
  const std::string latin =
      R"(<?xml version="1.0" encoding="ISO-8859-1"?>)" + replaced(text, "\"x\"", "\"\xe9\"");
  CHECK(pmml::load(folder.file(latin)).fields().at(0) == "\xc3\xa9");
  CHECK_FAILS(pmml::load(folder.file(replaced(latin, "ISO-8859-1", "KOI8-R"))), parse_error,
              "save the file as UTF-8");
}

TEST_CASE("a damaged PMML file is refused, or is safe to score", "[pmml]") {
  const scratch_folder folder;
  std::mt19937 random{1};
  int refused = 0;
  for (const worked_case& each : worked_cases()) {
    for (int round = 0; round < 40; ++round) {
      std::string text = each.model.text();
      const std::size_t from = text.find('<', random() % text.size() / 2);
      const std::string tag = text.substr(from, text.find('>', from) + 1 - from);
      if (round % 2 == 0) text.erase(from, tag.size());
      if (round % 4 < 2) text.insert(text.find('>', random() % text.size() / 2) + 1, tag);
      if (round % 4 == 3) text[random() % text.size()] = "019-xc\""[random() % 7];
      try {
        const svm::record_model model = pmml::load(folder.file(text));
        const std::vector<double> record(model.fields().size(), 1);
        std::vector<row_status> status(1);
        svm::record_scorer{cpu{{.threads = 1}}, model}.predict(row_major(record, 1, std::ssize(record)),
                                                               {.status = status});
      } catch (const parse_error&) {
        ++refused;
      }
    }
  }
  CHECK(refused > 1000);
}
